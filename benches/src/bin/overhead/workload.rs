//! The programs to time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use spectrace_benches::sources::{Sources, c_files, own_file};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    Lua,
    Sqlite,
    Bzip2,
    Zlib,
    Zstd,
}

/// How to compile and run a workload.
pub struct Recipe {
    pub workload: Workload,
    pub driver: PathBuf,
    pub library: Vec<PathBuf>,
    pub include: PathBuf,
    pub flags: &'static [&'static str],
    /// The program's only argument.
    pub input: Option<PathBuf>,
}

impl Workload {
    pub fn label(self) -> &'static str {
        match self {
            Workload::Lua => "Lua",
            Workload::Sqlite => "SQLite",
            Workload::Bzip2 => "bzip2",
            Workload::Zlib => "zlib",
            Workload::Zstd => "zstd",
        }
    }

    pub fn recipe(self, sources: &Sources) -> Result<Recipe> {
        let sqlite = sources.folder("libsqlite3-sys", "sqlite3")?;
        let amalgamation = sqlite.join("sqlite3.c");
        let codec = |library, include, flags| Recipe {
            workload: self,
            driver: own_file("codec.c"),
            library,
            include,
            flags,
            input: Some(amalgamation.clone()),
        };
        Ok(match self {
            Workload::Lua => {
                let include = sources.folder("lua-src", "lua-5.4")?;
                Recipe {
                    workload: self,
                    driver: own_file("lua.c"),
                    library: c_files(&include)?,
                    include,
                    // With fixed seeds, every run does the same work.
                    flags: &["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-lm"],
                    input: Some(own_file("mix.lua")),
                }
            }
            Workload::Sqlite => Recipe {
                workload: self,
                driver: own_file("sqlite.c"),
                library: vec![amalgamation],
                include: sqlite,
                flags: &["-lm"],
                input: None,
            },
            Workload::Bzip2 => {
                let folder = sources.folder("bzip2-sys", "bzip2-")?;
                let library = named(&folder, "blocksort bzlib compress crctable decompress huffman randtable");
                codec(library, folder, &["-DBZIP2", "-DBZ_NO_STDIO"])
            }
            Workload::Zlib => {
                let folder = sources.folder("libz-sys", "src")?.join("zlib");
                let stems = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";
                codec(named(&folder, stems), folder, &[])
            }
            Workload::Zstd => {
                let folder = sources.folder("zstd-sys", "zstd")?.join("lib");
                let mut library = Vec::new();
                for part in ["common", "compress", "decompress"] {
                    library.extend(c_files(&folder.join(part))?);
                }
                // No compiler can put probes into the assembly decoder, which would flatter every build.
                codec(library, folder, &["-DZSTD", "-DZSTD_DISABLE_ASM"])
            }
        })
    }
}

fn named(folder: &Path, stems: &str) -> Vec<PathBuf> {
    stems.split(' ').map(|stem| folder.join(format!("{stem}.c"))).collect()
}
