//! Asks git which lines have changed since a revision.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use spectrace_model::{Error, Result, path_as_text};

/// These undo whatever the user's settings would change in a diff.
const PLAIN_DIFF: [&str; 7] =
    ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--text", "--find-renames", "--no-relative"];

/// The lines that were added or edited, by their file's name.
pub type LinesSince = BTreeMap<String, Vec<Range<u32>>>;

/// Compares the work tree with the commit at which it parted from `revision`. `name_of` gives the name of each
/// file that is wanted, from its absolute path.
pub fn lines_since(root: &Path, revision: &str, name_of: impl Fn(&str) -> Option<String>) -> Result<LinesSince> {
    let text = |output: Vec<u8>| String::from_utf8_lossy(&output).trim().to_owned();
    let commit = git(root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")], &[]);
    let commit = commit.map(text).map_err(|error| {
        Error::input(format!(
            "cannot find the commit `{revision}`: {error}\nGive --since a commit of this repository, and in a shallow clone \
             fetch it first."
        ))
    })?;
    // The sources may be beside the folder in which the tests run.
    let top = git(root, &["rev-parse", "--show-toplevel"], &[])?;
    let root = Path::new(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
    // What a branch has gained since is no change of ours. Even a clone of one commit knows that commit's parents.
    let is_parent = || {
        let head = text(git(root, &["cat-file", "commit", "HEAD"], &[]).unwrap_or_default());
        head.lines().take_while(|line| !line.is_empty()).any(|line| line.strip_prefix("parent ") == Some(&commit))
    };
    let base = git(root, &["merge-base", &commit, "HEAD"], &[]).map(text).ok();
    let base = base.or_else(|| is_parent().then(|| commit.clone())).ok_or_else(|| {
        Error::input(format!(
            "cannot tell where HEAD parted from `{revision}`\nIn a shallow clone, get more history with `git fetch --unshallow`."
        ))
    })?;
    let diff = |options: &[&str], files: &[&[u8]]| git(root, &[&PLAIN_DIFF, options, &[&base]].concat(), files);
    let name = |file: &[u8]| name_of(&path_as_text(&root.join(OsStr::from_bytes(file))));

    let (mut lines, changed) = (LinesSince::new(), diff(&["--name-status", "-z"], &[])?);
    let mut fields = changed.split(|&byte| byte == 0);
    while let Some(status) = fields.next() {
        // A file that was renamed is listed with both its names.
        let files = Vec::from_iter(fields.by_ref().take(if matches!(status, [b'R' | b'C', ..]) { 2 } else { 1 }));
        if let Some(file) = files.last().and_then(|file| name(file)) {
            let hunks = diff(&["--unified=0", "--inter-hunk-context=0", "--ignore-cr-at-eol"], &files)?;
            lines.insert(file, hunks.split(|&byte| byte == b'\n').filter_map(added_lines).collect());
        }
    }
    let untracked = git(root, &["ls-files", "--others", "--exclude-standard", "-z"], &[])?;
    let untracked = untracked.split(|&byte| byte == 0).filter_map(name);
    lines.extend(untracked.map(|file| (file, Vec::from_iter(Some(1..u32::MAX)))));
    Ok(lines)
}

/// Reads the new side of a hunk's header, `@@ -OLD +FIRST[,COUNT] @@`.
fn added_lines(line: &[u8]) -> Option<Range<u32>> {
    let new = line.strip_prefix(b"@@ -")?.split(|&byte| byte == b' ').nth(1)?.strip_prefix(b"+")?;
    let new = str::from_utf8(new).ok()?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let first: u32 = first.parse().ok()?;
    Some(first..first.checked_add(count.parse().ok()?)?)
}

fn git(root: &Path, arguments: &[&str], files: &[&[u8]]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.current_dir(root).env_remove("GIT_DIFF_OPTS").args(["--no-optional-locks", "--literal-pathspecs"]);
    command
        .args(arguments)
        .args((!files.is_empty()).then_some("--"))
        .args(files.iter().map(|it| OsStr::from_bytes(it)));
    match command.output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(Error::input(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed"))),
        Err(cause) => Err(Error::input(format!("cannot run git: {cause}"))),
    }
}
