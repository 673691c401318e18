#[derive(Debug, Clone, PartialEq)]
pub struct Point {
    pub x: u8,
}
pub async fn soon(n: u8) -> u8 {
    n + 1
}
pub fn unused(text: impl AsRef<str>) -> usize { //-
    text.as_ref().len() //-
} //-
pub fn decides(n: u8, all: &[u8]) -> Option<u8> {
    assert!(n > 0);
    assert_eq!(n, n, "it is {n}");
    let mut sum = all.len() as u8;
    for one in all { //+ 2/2
        sum += one;
    }
    let first = all.first()?; //+ 1/2
    if n > 1 && *first > 2 { //+ 3/4
        return None; //-
    }
    match n { //+ 2/3
        1 => Some(sum),
        2 | 3 => None,
        _ => panic!("too large"), //-
    }
}
pub fn drops(keep: bool) -> Option<String> {
    let text = String::from("a");
    if keep { //+ 2/2
        return Some(text);
    }
    None.map(|other: String| other + "b")
}
#[test]
fn passes() {
    use std::{future::Future, task::*};
    let _ = std::pin::pin!(soon(1)).poll(&mut Context::from_waker(&std::sync::Arc::new(Idle).into()));
    assert_eq!((decides(1, &[1]), decides(2, &[1])), (Some(2), None));
    assert_ne!(drops(true), drops(false));
}
#[test]
#[should_panic]
fn panics() {
    std::hint::black_box(None::<u8>).unwrap();
    drops(true); //-
} //-
#[cfg(test)]
struct Idle;
#[cfg(test)]
impl std::task::Wake for Idle {
    fn wake(self: std::sync::Arc<Self>) {} //-
}
