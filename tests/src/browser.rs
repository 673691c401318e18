//! Drives a headless Chromium through its DevTools protocol, with real keys and clicks.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::Project;

/// Names a folder for screenshots. Without it none is taken.
const SCREENSHOTS_VARIABLE: &str = "SPECTRACE_SCREENSHOTS";
const TIMEOUT: Duration = Duration::from_secs(60);

/// One tab. It fails the test if a page's script throws.
pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    folder: String,
    last_id: u64,
}

impl Browser {
    pub fn new(project: &Project) -> Self {
        // The protocol is on descriptors 3 and 4. As root, Chromium starts only without its sandbox.
        let mut command = project.command(
            "exec chromium --headless $([ $(id -u) = 0 ] && echo --no-sandbox) --disable-gpu --disable-quic --no-first-run \
             --disable-background-networking --disable-component-update --disable-sync --user-data-dir=$(mktemp -dp .) \
             --remote-debugging-pipe 3<&0 4>&1 < /dev/null > /dev/null 2>&1",
        );
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (answers, folder) =
            (BufReader::new(process.stdout.take().unwrap()), project.path("").display().to_string());
        let mut browser = Self { process, answers, session: Value::Null, folder, last_id: 0 };
        let tab = browser.send("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session =
            browser.send("Target.attachToTarget", json!({"targetId": tab, "flatten": true}))["sessionId"].take();
        browser.send("Runtime.enable", json!({}));
        browser.show_as(1280, "light");
        browser
    }

    fn send(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": parameters});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let mut answer: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium has ended")).unwrap();
            assert_ne!(answer["method"], "Runtime.exceptionThrown", "{answer}");
            if answer["id"] == self.last_id {
                return answer["result"].take();
            }
        }
    }

    /// Sets the window's width, and whether it is `light` or `dark`.
    pub fn show_as(&mut self, width: u32, scheme: &str) {
        let size = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.send("Emulation.setDeviceMetricsOverride", size);
        self.send(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Opens a page of the project.
    pub fn open(&mut self, page: &str) {
        self.send("Page.navigate", json!({"url": format!("file://{}{page}", self.folder)}));
        self.arrives_at(page);
    }

    /// Waits until the page whose address ends like this has loaded.
    #[track_caller]
    pub fn arrives_at(&mut self, ending: &str) {
        self.waits_for(&format!("location.href.endsWith({}) && document.readyState == 'complete'", json!(ending)));
    }

    #[track_caller]
    pub fn waits_for(&mut self, condition: &str) {
        let started = Instant::now();
        while self.value(condition) != true {
            assert!(started.elapsed() < TIMEOUT, "{condition} at {}", self.value("location.href"));
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Evaluates an expression, in which `$` finds an element.
    pub fn value(&mut self, expression: &str) -> Value {
        let expression = format!("($ => {expression})(selector => document.querySelector(selector))");
        self.send("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .take()
    }

    /// Gives the text of each matching element that can be seen, with a `|` between cells.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let visible = format!("[...document.querySelectorAll({})].filter(it => it.checkVisibility())", json!(selector));
        serde_json::from_value(self.value(&format!("{visible}.map(it => it.innerText.replaceAll('\\t', '|').trim())")))
            .unwrap()
    }

    /// Clicks the middle of the first matching element that has the text.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let found = format!(
            "[...document.querySelectorAll({})].find(it => it.innerText.includes({}))",
            json!(selector),
            json!(text)
        );
        let middle = "(it.scrollIntoView({block: 'center'}), it = it.getClientRects()[0], [it.x + it.width / 2, it.y + it.height / 2])";
        let point = self.value(&format!("(it => {middle})({found})"));
        assert!(point.is_array(), "no {selector} has `{text}`");
        for kind in ["mousePressed", "mouseReleased"] {
            self.send(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1}),
            );
        }
    }

    /// Presses a letter, `Enter`, `Tab` or `Escape`.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Tab" => (9, ""),
            "Escape" => (27, ""),
            letter => (letter.to_uppercase().as_bytes()[0], letter),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            self.send(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code}),
            );
        }
    }

    /// Types into the field that has the focus.
    pub fn write(&mut self, text: &str) {
        self.send("Input.insertText", json!({"text": text}));
    }

    pub fn screenshot(&mut self, name: &str) {
        if let Some(folder) = env::var_os(SCREENSHOTS_VARIABLE) {
            let image =
                BASE64_STANDARD.decode(self.send("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
            fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), image.unwrap()).unwrap();
        }
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe does, and `wait` closes that.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
