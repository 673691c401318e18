/// ```
/// assert_eq!(sample::double(1), 2);
/// ```
pub fn double(number: u32) -> u32 {
    number * 2
}

#[test]
fn runs_as_under_cargo() {
    assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "sample");
    assert!(std::fs::exists("src/lib.rs").unwrap());
}

#[test]
fn fails() {
    assert_eq!(double(2), 5, "the evidence");
}

#[test]
#[should_panic]
fn panics() {
    panic!();
}

#[test]
#[ignore]
fn ignored() {}
