//! Follows a path as the kernel would for another process, and says what the answer rests on.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

/// The kernel gives up after as many.
const MAX_LINKS: usize = 40;

/// Says where a path leads, and through which links and folders.
#[derive(Debug, Default, PartialEq)]
pub struct ResolvedPath {
    /// Has no link or `..`, as far as it exists.
    pub path: PathBuf,
    pub links: Vec<PathBuf>,
    /// The folders that were left by `..`.
    pub left_folders: Vec<PathBuf>,
}

/// Says where a process's path starts. The folders are canonical.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// What `/proc/self` stands for.
    pub process: u32,
    /// For a relative path.
    pub start: &'a Path,
    /// For an absolute one. No `..` leads above it.
    pub top: &'a Path,
}

impl<'a> Origin<'a> {
    pub fn new(process: u32, start: &'a Path) -> Self {
        Self { process, start, top: Path::new("/") }
    }
}

/// Resolves a path, and follows a link at its end only if `follows_last`.
pub fn resolve(origin: Origin, path: &Path, follows_last: bool) -> ResolvedPath {
    // `Path` drops a last `/` or `/.`, after which the kernel follows a link.
    let follows_last =
        follows_last || [&b"/"[..], b"/."].iter().any(|end| path.as_os_str().as_encoded_bytes().ends_with(end));
    match without_links(origin, path, follows_last) {
        Some(path) => ResolvedPath { path, ..ResolvedPath::default() },
        None => walk(origin, path, follows_last),
    }
}

/// Gives the whole path if it passes no link and no `..`, which one system call shows. A walk takes one for each part.
fn without_links(Origin { start, top, .. }: Origin, path: &Path, follows_last: bool) -> Option<PathBuf> {
    let whole = PathBuf::from_iter(start.join(path).components());
    if top != Path::new("/")
        || whole.components().any(|part| part == Component::ParentDir)
        || whole.starts_with("/proc")
    {
        return None;
    }
    let flags = OFlags::PATH | OFlags::CLOEXEC | if follows_last { OFlags::empty() } else { OFlags::NOFOLLOW };
    let opened = openat2(CWD, &whole, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    matches!(opened, Ok(_) | Err(Errno::NOENT)).then_some(whole)
}

fn walk(Origin { process, start, top }: Origin, path: &Path, follows_last: bool) -> ResolvedPath {
    let parts = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let mut resolved = ResolvedPath { path: start.into(), ..ResolvedPath::default() };
    let ResolvedPath { path: current, links, left_folders } = &mut resolved;
    let mut rest = parts(path);
    while let Some(part) = rest.pop() {
        match part.as_encoded_bytes() {
            b"." => continue,
            b"/" => {
                current.push(top);
                continue;
            }
            b".." if current == top => continue,
            b".." => {
                left_folders.push(current.clone());
                current.pop();
                continue;
            }
            b"self" | b"thread-self" if current == Path::new("/proc") => current.push(process.to_string()),
            _ => current.push(part),
        }
        if rest.is_empty() && !follows_last {
            break;
        }
        match fs::read_link(&current) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {}
            Ok(target) if links.len() < MAX_LINKS && !is_nameless(current, &target) => {
                links.push(current.clone());
                current.pop();
                rest.extend(parts(&target));
            }
            _ => current.extend(rest.drain(..).rev()),
        }
    }
    resolved
}

/// Whether the link is a descriptor of a file that no path leads to.
fn is_nameless(link: &Path, target: &Path) -> bool {
    link.starts_with("/proc") && target.as_os_str().as_encoded_bytes().ends_with(b" (deleted)")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_leads_where_the_kernel_takes_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        for (link, target) in [("deep", "a/b"), ("a/up", ".."), ("dangling", "a/absent"), ("loop", "loop")] {
            symlink(target, root.join(link)).unwrap();
        }
        let follow = |path: &str| resolve(Origin::new(std::process::id(), &root), Path::new(path), true);
        for path in ["deep", "deep/..", "./a//up/deep/../b/", "a/up/..", "/", "/proc/self/exe", "/proc/self/cwd/."] {
            assert_eq!(follow(path).path, root.join(path).canonicalize().unwrap(), "{path}");
        }
        assert_eq!(follow("dangling/x").path, root.join("a/absent/x"));
        assert_eq!(follow("a/up/deep").links, [root.join("a/up"), root.join("deep")]);
        assert_eq!(follow("loop").path, root.join("loop"));
        assert_eq!(resolve(Origin::new(0, &root), Path::new("a/up/deep"), false).path, root.join("deep"));

        let parts = ["a", "b", "deep", "up", "dangling", "absent", ".", "..", ""];
        let paths = parts.iter().flat_map(|a| parts.iter().flat_map(move |b| parts.map(|c| format!("./{a}/{b}/{c}"))));
        for (path, follows) in paths.flat_map(|path| [(PathBuf::from(&path), true), (path.into(), false)]) {
            let origin = Origin::new(0, &root);
            if let Some(quick) = without_links(origin, &path, follows) {
                let walked = walk(origin, &path, follows);
                assert_eq!((walked.path.as_os_str(), walked.links.len()), (quick.as_os_str(), 0), "{path:?}");
            }
        }
        assert_eq!(
            without_links(Origin::new(0, &root), Path::new("a/./b/absent"), true),
            Some(root.join("a/b/absent"))
        );

        symlink("/a/b", root.join("absolute")).unwrap();
        for path in ["/a/b", "../../deep", "absolute"] {
            let origin = Origin { process: 0, start: &root, top: &root };
            assert_eq!(resolve(origin, Path::new(path), true).path, root.join("a/b"), "{path}");
        }
    }
}
