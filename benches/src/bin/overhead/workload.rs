//! The programs to time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use spectrace_benches::sources::{Sources, c_files, own_file};

use crate::build::Build;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    Lua,
    Sqlite,
    Bzip2,
    Zlib,
    Zstd,
    Jsonnet,
    Rust,
    Threads,
}

/// How to compile and run a workload.
pub struct Recipe {
    pub workload: Workload,
    pub source: Source,
    /// The program's only argument.
    pub input: Option<PathBuf>,
}

pub enum Source {
    /// C, or C++ if the driver is.
    Clang { driver: PathBuf, library: Vec<PathBuf>, includes: Vec<PathBuf>, flags: &'static [&'static str] },
    /// The folder of a package of this workspace.
    Cargo(PathBuf),
}

impl Workload {
    pub fn label(self) -> &'static str {
        match self {
            Workload::Lua => "Lua",
            Workload::Sqlite => "SQLite",
            Workload::Bzip2 => "bzip2",
            Workload::Zlib => "zlib",
            Workload::Zstd => "zstd",
            Workload::Jsonnet => "Jsonnet",
            Workload::Rust => "Rust",
            Workload::Threads => "zlib, two threads",
        }
    }

    /// Says whether the workload can be built in this way. Stable Rust has one kind of coverage.
    pub fn has(self, build: Build) -> bool {
        match build {
            Build::Atomic => self == Workload::Threads,
            Build::RustCov => self == Workload::Rust,
            _ => self != Workload::Rust || build.flags().is_empty(),
        }
    }

    pub fn recipe(self, sources: &Sources) -> Result<Recipe> {
        let sqlite = sources.folder("libsqlite3-sys", "sqlite3")?;
        let amalgamation = sqlite.join("sqlite3.c");
        let clang =
            |driver, library, includes, flags| Source::Clang { driver: own_file(driver), library, includes, flags };
        let source = match self {
            Workload::Lua => {
                let folder = sources.folder("lua-src", "lua-5.4")?;
                // With fixed seeds, every run does the same work.
                let flags = &["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-lm"];
                clang("lua.c", c_files(&folder)?, vec![folder], flags)
            }
            Workload::Sqlite => clang("sqlite.c", vec![amalgamation.clone()], vec![sqlite], &["-lm"]),
            Workload::Bzip2 => {
                let folder = sources.folder("bzip2-sys", "bzip2-")?;
                let library = named(&folder, "blocksort bzlib compress crctable decompress huffman randtable", "c");
                clang("codec.c", library, vec![folder], &["-DBZIP2", "-DBZ_NO_STDIO"])
            }
            Workload::Zlib | Workload::Threads => {
                let folder = sources.folder("libz-sys", "src")?.join("zlib");
                let stems = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";
                let flags: &[&str] = if self == Workload::Threads { &["-DTWO_THREADS"] } else { &[] };
                clang("codec.c", named(&folder, stems, "c"), vec![folder], flags)
            }
            Workload::Zstd => {
                let folder = sources.folder("zstd-sys", "zstd")?.join("lib");
                let mut library = Vec::new();
                for part in ["common", "compress", "decompress"] {
                    library.extend(c_files(&folder.join(part))?);
                }
                // No compiler can put probes into the assembly decoder, which would flatter every build.
                clang("codec.c", library, vec![folder], &["-DZSTD", "-DZSTD_DISABLE_ASM"])
            }
            Workload::Jsonnet => {
                let folder = sources.folder("jsonnet-sys", "jsonnet")?;
                let stems = "desugarer formatter lexer libjsonnet parser pass static_analysis string_utils vm \
                             ../third_party/md5/md5";
                let includes = ["include", "stdlib", "third_party/json", "third_party/md5"];
                let includes = includes.iter().map(|name| folder.join(name)).chain([own_file("")]).collect();
                clang("jsonnet.cpp", named(&folder.join("core"), stems, "cpp"), includes, &["-w"])
            }
            Workload::Rust => Source::Cargo(own_file("text")),
        };
        let input = match self {
            Workload::Lua => Some(own_file("mix.lua")),
            Workload::Sqlite => None,
            Workload::Jsonnet => Some(own_file("mix.jsonnet")),
            _ => Some(amalgamation),
        };
        Ok(Recipe { workload: self, source, input })
    }
}

fn named(folder: &Path, stems: &str, extension: &str) -> Vec<PathBuf> {
    stems.split(' ').map(|stem| folder.join(format!("{stem}.{extension}"))).collect()
}
