//! Notes the intercepted calls that take a path.

use std::ffi::c_int;
use std::path::Path;
use std::{fs, io};

use spectrace_model::inputs::Unwatched;

use super::SeccompFilter;
use super::call::InterceptedCall;
use super::x86_64::{Operand, PathUse};
use crate::inputs::mentions::VariableMentions;
use crate::inputs::process::is_system_file;
use crate::inputs::resolve::Origin;
use crate::inputs::{FileAccess, InputTracker};

pub fn note(
    call: &InterceptedCall,
    operand: &Operand,
    filter: &SeccompFilter,
    tracker: &mut InputTracker,
) -> io::Result<()> {
    let (arguments, mut is_confined) = (&call.arguments, false);
    let (access, follows) = match operand.usage {
        PathUse::Follows(access) => (access, true),
        PathUse::Stays(access) => (access, false),
        PathUse::AtFlags(flags, access) => (access, arguments[flags] as c_int & libc::AT_SYMLINK_NOFOLLOW == 0),
        PathUse::When(flags, flag, _) if arguments[flags] & flag == 0 => return Ok(()),
        PathUse::When(_, _, access) => (access, false),
        PathUse::Open(flags) => opening(arguments[flags] as c_int, call.instruction),
        PathUse::OpenHow(how) => {
            let [flags, _mode, resolve] = call.read_words(arguments[how])?;
            is_confined = resolve & libc::RESOLVE_IN_ROOT != 0;
            opening(flags as c_int, call.instruction)
        }
    };
    let path = operand.path.map(|path| call.read_path(arguments[path])).transpose()?.unwrap_or_default();
    // Such a call asks about a file that was noted when it was opened.
    if path.as_os_str().is_empty() && !matches!(access, FileAccess::List | FileAccess::Execute | FileAccess::Attributes)
    {
        if operand.call == libc::SYS_newfstatat {
            filter.learn_fstat(call);
        }
        return Ok(());
    }
    let start = match operand.folder.filter(|&folder| arguments[folder] as c_int != libc::AT_FDCWD) {
        _ if path.is_absolute() && !is_confined => "/".into(),
        None => call.working_directory()?,
        Some(folder) => fs::read_link(call.descriptor_link(folder))?,
    };
    if !start.is_absolute() {
        return Ok(());
    }
    let origin =
        Origin { process: call.process, start: &start, top: if is_confined { &start } else { Path::new("/") } };
    let Some(found) = tracker.note(origin, &path, access, follows) else { return Ok(()) };

    // `/dev/fd/N` leads to the text that stands for a pipe.
    if let Some(stream) = filter
        .streams
        .iter()
        .find(|stream| access.opens() && stream.target.is_relative() && found.ends_with(&stream.target))
    {
        tracker.lose_track(Unwatched::InheritedStream(stream.number));
    }
    if operand.call == libc::SYS_execve && prints_environment(call, &found)? {
        tracker.mentions.add(&VariableMentions::of_all());
    }
    Ok(())
}

/// Whether the program is `env` or `printenv`, and gets no word but options.
fn prints_environment(call: &InterceptedCall, program: &Path) -> io::Result<bool> {
    if !is_system_file(program) || !program.file_name().is_some_and(|name| name == "env" || name == "printenv") {
        return Ok(false);
    }
    for position in 1.. {
        match call.read_words(call.arguments[1].wrapping_add(position * size_of::<u64>() as u64))? {
            [0] => break,
            [word] if !call.read_path(word)?.as_os_str().as_encoded_bytes().starts_with(b"-") => return Ok(false),
            _ => {}
        }
    }
    Ok(true)
}

/// Says what `open` does with these flags, and whether it follows a link at the end of the path.
fn opening(flags: c_int, instruction: u64) -> (FileAccess, bool) {
    let has = |flag: c_int| flags & flag == flag;
    let (creates, truncates) = (has(libc::O_CREAT), has(libc::O_TRUNC));
    let access = match flags & libc::O_ACCMODE {
        _ if has(libc::O_PATH) || has(libc::O_DIRECTORY) => FileAccess::Status,
        _ if creates && has(libc::O_EXCL) => return (FileAccess::Make, false),
        libc::O_WRONLY => FileAccess::Write { creates, truncates },
        _ if truncates => FileAccess::Write { creates, truncates },
        libc::O_RDONLY if !creates => FileAccess::Read { instruction: Some(instruction) },
        _ => FileAccess::Update { creates },
    };
    (access, !(has(libc::O_PATH) && has(libc::O_NOFOLLOW)))
}
