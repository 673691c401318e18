//! The GitHub Action. A small stand-in for GitHub's runner takes its steps, with a folder for the cache.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use spectrace_tests::Project;

use crate::manual::example;
use crate::package::PACKAGES;

static ACTION: LazyLock<Value> =
    LazyLock::new(|| serde_yaml_ng::from_str(include_str!("../../../action.yml")).unwrap());

/// The values that expressions can name.
type Context = BTreeMap<String, String>;

/// Evaluates the few forms of expression that the action has. False is empty.
fn evaluate(expression: &str, context: &Context) -> String {
    let truth = |is_true: bool| if is_true { "true" } else { "" }.to_owned();
    let of = |part: &str| evaluate(part, context);
    match expression.trim() {
        text if let Some((one, other)) = text.split_once("||") => {
            Some(of(one)).filter(|it| !it.is_empty()).unwrap_or(of(other))
        }
        text if let Some((one, other)) = text.split_once("&&") => truth(!of(one).is_empty() && !of(other).is_empty()),
        text if let Some((one, other)) = text.split_once("!=") => truth(of(one) != of(other)),
        text if let Some(rest) = text.strip_prefix('!') => truth(of(rest).is_empty()),
        text if let Some((whole, start)) = text.strip_prefix("startsWith(").and_then(|it| it.split_once(',')) => {
            truth(of(whole).starts_with(&of(start.trim_end_matches(')'))))
        }
        text if text.starts_with('\'') => text.trim_matches('\'').into(),
        "cancelled()" => truth(false),
        text if text.starts_with("github.event.") => context.get(text).cloned().unwrap_or_default(),
        text => context[text].clone(),
    }
}

fn expand(text: &Value, context: &Context) -> String {
    let expression = Regex::new(r"\$\{\{(.*?)\}\}").unwrap();
    expression.replace_all(text.as_str().unwrap(), |found: &Captures| evaluate(&found[1], context)).into()
}

/// Runs the action in a fresh shallow clone of the project's `HEAD`. Gives whether it passed, and the job's page.
fn run_job(project: &Project, given: &[(&str, &str)]) -> (bool, String) {
    let default =
        |(name, input): (&String, &Value)| (format!("inputs.{name}"), input["default"].as_str().unwrap_or("").into());
    let mut context = Context::from_iter(ACTION["inputs"].as_object().unwrap().iter().map(default));
    let server = format!("file://{}", project.path("server").display());
    let number = project.run("echo >> runs; wc -l < runs");
    let common = [
        ("github.server_url", &*server),
        ("github.action_repository", "spectrace"),
        ("github.action_ref", "v1"),
        ("github.job", "test"),
        ("github.run_id", number.trim()),
        ("github.run_attempt", "1"),
        ("steps.test.outcome", "skipped"),
        ("inputs.build", "cmake -B build\ncmake --build build\n"),
        ("inputs.command", "ctest --test-dir 'build' \\\r\n  -j2\r\n\r\n"),
    ];
    context.extend(common.iter().chain(given).map(|&(name, value)| (name.into(), value.into())));
    project.run("rm -rf job; mkdir -p job/temp; touch job/path job/page; git clone -q --depth 1 file://$PWD job/work");

    let mut has_passed = true;
    for step in ACTION["runs"]["steps"].as_array().unwrap() {
        let condition = step["if"].as_str().unwrap_or("'always'").trim_matches(['$', '{', '}']);
        if evaluate(condition, &context).is_empty() || !has_passed && !condition.contains("cancelled()") {
            continue;
        }
        let script = match step["uses"].as_str() {
            Some("actions/cache/restore@v4") => {
                r#"newest=$(ls -d "$cache/$restore_keys"* | tail -1); [ -z "$newest" ] || cp -a "$newest" "$path""#
            }
            Some("actions/cache/save@v4") => {
                r#"[ ! -e "$path" ] || { mkdir -p "$cache/$key"; cp -aT "$path" "$cache/$key"; }"#
            }
            _ => step["run"].as_str().unwrap(),
        };
        let folder = step.get("working-directory").map_or(".".into(), |folder| expand(folder, &context));
        let mut command = std::process::Command::new("bash");
        command.args(["-ec", script]).current_dir(project.path("job/work").join(folder)).env_clear();
        command.env("PATH", project.read("job/path").replace('\n', ":") + "/usr/bin:/bin");
        command.env("GITHUB_ACTION_PATH", concat!(env!("CARGO_MANIFEST_DIR"), "/..")).env("GITHUB_RUN_ID", &number);
        let files = [("GITHUB_PATH", "job/path"), ("GITHUB_STEP_SUMMARY", "job/page"), ("RUNNER_TEMP", "job/temp")];
        command.envs(
            files
                .into_iter()
                .chain([("HOME", "job"), ("cache", "cache")])
                .map(|(name, path)| (name, project.path(path))),
        );
        let variables = ["env", "with"].into_iter().filter_map(|key| step[key].as_object()).flatten();
        command.envs(variables.map(|(name, value)| (name.replace('-', "_"), expand(value, &context))));
        let output = command.output().unwrap();
        eprintln!("{}: {}", step["name"], String::from_utf8_lossy(&output.stderr));
        has_passed &= output.status.success();
        context.extend(step["id"].as_str().map(|id| (format!("steps.{id}.outcome"), "finished".into())));
    }
    (has_passed, project.read("job/page"))
}

#[test]
fn its_steps_select_gate_and_report_across_jobs() {
    let project = example();
    let release = "server/spectrace/releases/download/v1";
    project.run(&format!("git init -q; git add *.c CMakeLists.txt; git commit -qm first --allow-empty; mkdir -p {release}; cp '{}' {release}", PACKAGES[1]));
    let base = project.run("git rev-parse HEAD");
    let push = [("github.event_name", "push"), ("github.event.before", "0000")];
    let pull = [("github.event_name", "pull_request"), ("github.event.pull_request.base.sha", base.trim())];
    let (has_passed, page) = run_job(&project, &push);
    assert!(has_passed && page.contains("    ran 5 of 5 tests") && page.contains("no earlier commit"), "{page}");

    project.run("sh change; git commit -qam second");
    let (has_passed, page) = run_job(&project, &pull);
    assert!(!has_passed && page.contains("    FAILED (exit 0): Over") && page.contains("ran 1 of 5 tests"), "{page}");
    assert!(page.contains("**Tests ran 1 of 1 changed line (100.0%).**"), "{page}");

    project.run("git reset -q --hard HEAD~; echo 'int spare(void) { return 1; }' >> grade.c; git commit -qam third");
    let (has_passed, page) = run_job(&project, &[pull[0], pull[1], ("inputs.fail-under", "50")]);
    assert!(!has_passed && page.contains("ran 0 of 5 tests") && page.contains("0 of 1 changed line"), "{page}");
    // The lines that the other branch has gained would make up for the untested one.
    project.run("git checkout -qb trunk HEAD~; sed -i 's/$/ /' grade.c; git commit -qam moved; git checkout -q -");
    let (has_passed, page) =
        run_job(&project, &[pull[0], ("inputs.since", "origin/trunk"), ("inputs.fail-under", "50")]);
    assert!(!has_passed && page.contains("0 of 1 changed line"), "{page}");
    assert_eq!(project.lines("ls cache/spectrace/test"), ["1-1"], "only the push saves");

    let no_build = ("inputs.build", "");
    for wrong in [("inputs.command", "true && false"), ("inputs.command", "true\nfalse"), ("inputs.sha256", "0a")] {
        let (has_passed, page) = run_job(&project, &[pull[0], no_build, wrong]);
        assert!(!has_passed && !page.contains("### Tests"), "{wrong:?}: {page}");
    }
}

/// actionlint checks only the metadata of an action that a workflow uses. So it also gets the steps as a workflow's.
#[test]
fn actionlint_accepts_it_and_the_manuals_workflows() {
    let input = |name: &String| (name.clone(), json!({"type": "string"}));
    let inputs = Value::from_iter(ACTION["inputs"].as_object().unwrap().keys().map(input));
    let job = json!({"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]});
    let steps = json!({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"test": job}});
    let project = Project::new(&[(".github/workflows/steps.yml", &serde_yaml_ng::to_string(&steps).unwrap())]);
    let block = Regex::new("(?ms)^```yaml\n(on:.*?)^```").unwrap();
    for (found, number) in block.captures_iter(include_str!("../../../docs/ci.md")).zip(1..) {
        project.write(&format!(".github/workflows/{number}.yml"), found[1].replace("OWNER/spectrace@TAG", "./"));
    }
    assert!(project.read(".github/workflows/1.yml").contains("uses: ./"));
    project.run("git init -q; cp $WORKSPACE/action.yml .; $WORKSPACE/target/toolchains/actionlint/bin/actionlint");
}
