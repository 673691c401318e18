//! `spectrace report`, as a person uses it in a browser.

use spectrace_tests::{Browser, GRADE, Level, Project};

const HOSTILE: &str = "</script><img src=x onerror=document.body.remove()>";
const TESTS: usize = 2100;

/// Makes a report after a change that breaks one test and adds a line that none runs.
fn project() -> Project {
    // The padding puts most of the code on a second page.
    let early = "int early(void) { return 1; }\r\n";
    let source =
        format!("{early}{}{}", "\r\n".repeat(1999), GRADE.replace("return 100;", &format!("return 100; // {HOSTILE}")));
    let failing = format!("./app 150 > out; cat out; echo '{HOSTILE}'; grep -q 100 out\n./app 120\n");
    let tests: String =
        (3..=TESTS).map(|number| format!("./app {} {number}\n", number % 100)).chain([failing]).collect();
    let library = [("lib/deep/er/b.c", "int b(int n) {\n  return n;\n}\n"), ("lib/c.c", "int c(void) { return 0; }\n")];
    let mut project = Project::new(&[("<b>.c", &source), ("tests.txt", &tests), library[0], library[1]]);
    project.use_probes(Some("path"), Level::O0);
    let build = "$CC -w *.c lib/c.c lib/deep/er/b.c -o app";
    project.run(&format!(
        "{build}; spectrace test --commands tests.txt 2> log; spectrace report --out pages; touch pages/files/stale
         sed -i 's/return 100;/return 99;/; s/return 0;/return -1;/;' '<b>.c'; sed -i 's/^  return -1;/  return 0;/' '<b>.c'
         {build}; ! spectrace test 2> log; spectrace report --out pages"
    ));
    assert!(!project.path("pages/files/stale").exists());
    assert_eq!(project.attempt("grep -rE 'https?:' pages").stdout, "");
    project
}

#[test]
fn the_pages_lead_from_a_failure_to_its_line_and_work_by_keyboard_in_the_dark_and_on_a_phone() {
    let project = project();
    let mut browser = Browser::new(&project);
    index(&mut browser);
    failing_test(&mut browser);
    source(&mut browser);
    for (page, name) in [("index.html", "index"), ("test.html#2098", "test"), ("files/1-2.html#L2007", "source")] {
        browser.show_as(375, "dark");
        browser.open(&format!("pages/{page}"));
        browser.waits_for("$('#one')?.hidden !== true");
        assert_eq!(browser.value("document.documentElement.scrollWidth <= 375 && !$('img')"), true, "{page}");
        assert_eq!(browser.value("getComputedStyle(document.body).backgroundColor"), "rgb(20, 24, 30)");
        browser.screenshot(&format!("{name}-phone"));
    }
}

fn index(browser: &mut Browser) {
    browser.open("pages/index.html");
    browser.screenshot("index");
    assert_eq!(browser.texts("dd")[..2], [TESTS.to_string(), "1".into()]);
    assert_eq!(browser.texts("h2")[..4], ["Failures", "Changed lines without tests", "Suspects", "Files"]);
    assert_eq!(browser.texts("#untested li"), ["<b>.c:2005"]);
    let rows = browser.texts("tr");
    assert!(rows.contains(&"1|0.707|1|1|<b>.c:2007 (changed)|clamp".into()), "{rows:#?}");
    assert!(rows.iter().any(|row| row.ends_with("|<b>.c:2003|clamp|entry 2004:false 2006:false")), "{rows:#?}");

    let files = |browser: &mut Browser| browser.texts("#files td:first-child");
    assert_eq!(files(browser), ["lib/", "deep/er/", "b.c", "c.c", "<b>.c"]);
    browser.click("#files th button", "lines");
    browser.click("#files th button", "lines");
    browser.click("#files td button", "deep");
    assert_eq!(files(browser), ["<b>.c", "lib/", "deep/er/", "c.c"]);
    browser.click("#file-search", "");
    browser.write("ER/B");
    assert_eq!(files(browser), ["lib/", "deep/er/", "b.c"]);
    browser.screenshot("files");

    assert_eq!(browser.texts("#functions tbody tr")[0], "b|lib/deep/er/b.c:1|0|0% 0/3|3");
    browser.click("#functions th button", "function");
    browser.click("#function-search", "");
    browser.write("cl");
    assert_eq!(browser.texts("#functions td:first-child"), ["clamp"]);
}

fn failing_test(browser: &mut Browser) {
    browser.click("a", "./app 150");
    browser.arrives_at("test.html#2098");
    browser.waits_for("!$('#one').hidden");
    browser.screenshot("test");
    assert!(browser.texts("#verdict")[0].starts_with("failed exit 1"));
    assert!(browser.texts("#output-text")[0].ends_with(HOSTILE));
    assert_eq!(browser.texts("#ran td:first-child"), ["<b>.c"]);
    browser.click("#changed-lines a", "<b>.c:2007");
    browser.arrives_at("files/1-2.html?test=2098#L2007");
    assert_eq!(
        browser.value("[$('#L2007').className, $('#L2008').className]"),
        serde_json::json!(["good changed", "good elsewhere"])
    );
}

fn source(browser: &mut Browser) {
    browser.open("pages/files/1-2.html#L2007");
    browser.screenshot("source");
    assert_eq!(browser.texts("#L2007"), [format!("2007|2|2||0.71|    return 99; // {HOSTILE}")]);
    assert_eq!(browser.texts("#L2007 span"), ["return", "99", &format!("// {HOSTILE}")]);
    assert_eq!(browser.texts("#L2004 .missed"), ["never true"]);

    // The list opens and closes by keys, and its filter does not outlive it.
    for key in ["k", "k", "k", "Enter"] {
        browser.press(key);
    }
    assert_eq!(browser.texts("#tests-title"), [format!("Line 2004: {TESTS} of {TESTS} tests")]);
    assert!(browser.texts("#test-list li")[0].starts_with("× ./app 150"));
    browser.screenshot("list");
    browser.click("#more-tests", "1900 left");
    assert_eq!(browser.texts("#test-list li").len(), 400);
    browser.click("#test-filter", "");
    browser.write(" 2099");
    assert_eq!(browser.texts("#test-list li"), ["./app 99 2099"]);
    browser.press("Escape");
    assert_eq!(browser.value("!$('dialog').open && document.activeElement.closest('tr').id"), "L2004");
    browser.click("#L2007 button", "2");
    assert_eq!(browser.texts("#test-list li").len(), 2);
    browser.click("#close", "Close");

    browser.click("#L2003 a", "2003");
    browser.arrives_at("#L2003");
    for (key, address) in [("n", "#L2004"), ("n", "#L2005"), ("p", "#L2004"), ("p", "1-1.html#L1")] {
        browser.press(key);
        browser.arrives_at(address);
    }
    // Two thousand lines are a few stops of the tab key, and the headings stay in view at the last.
    assert!(
        browser.value("document.querySelectorAll('#lines :is(a, button):not([tabindex])').length").as_u64() <= Some(2)
    );
    browser.click("#L2000 a", "2000");
    assert_eq!(
        browser.value("Math.abs($('th').getBoundingClientRect().top - $('.source').getBoundingClientRect().top) < 3"),
        true
    );
    browser.click("#next", "Next gap");
    browser.arrives_at("1-2.html#L2004");
}
