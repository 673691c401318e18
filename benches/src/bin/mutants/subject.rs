//! The packages that are mutated. Each builds its tests into `$OUT`, with `$CC`, `$CXX` or `$CARGO`.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Subject {
    Lua,
    Googletest,
    Strsim,
}

/// Makes a build script build with probes.
pub const PROBED: &str = "export OUT=probed CC='spectrace cc' CXX='spectrace c++' CARGO='spectrace cargo'";

/// Debian's package `googletest` puts it here.
const GOOGLETEST: &str = "/usr/src/googletest/googletest";

const LUA_MAKEFILE: &str = "\
$(OUT)/tests: $(patsubst %.c,$(OUT)/%.o,$(wildcard *.c)) ; $(CC) $^ -lm -o $@
$(OUT)/%.o: %.c ; $(CC) -O1 -DLUA_USE_POSIX '-Dluai_makeseed(L)=0' -DSTRCACHE_N=1 -DSTRCACHE_M=2 -c $< -o $@
";
const GOOGLETEST_MAKEFILE: &str = "\
SOURCES = $(filter-out src/gtest-all.cc,$(wildcard src/*.cc)) test/googletest-filepath-test.cc test/googletest-printers-test.cc
$(OUT)/tests: $(SOURCES:%.cc=$(OUT)/%.o) ; $(CXX) -fuse-ld=lld $^ -o $@
$(OUT)/%.o: %.cc ; mkdir -p $(@D) && $(CXX) -w -I. -Iinclude -c $< -o $@
";

impl Subject {
    pub fn label(self) -> &'static str {
        match self {
            Subject::Lua => "Lua (C)",
            Subject::Googletest => "GoogleTest (C++)",
            Subject::Strsim => "strsim (Rust)",
        }
    }

    pub fn mutated_files(self) -> &'static [&'static str] {
        match self {
            Subject::Lua => &["lstrlib.c", "ltablib.c", "lmathlib.c", "lbaselib.c", "ltable.c", "lobject.c", "lcode.c"],
            Subject::Googletest => &["src/gtest-filepath.cc", "src/gtest-printers.cc"],
            Subject::Strsim => &["src/lib.rs"],
        }
    }

    /// A line that changes the code and not what it does, as one for a log would.
    pub fn harmless_statement(self) -> &'static str {
        match self {
            Subject::Lua | Subject::Googletest => "{ volatile int harmless = 0; (void)harmless; }",
            Subject::Strsim => "std::hint::black_box(0);",
        }
    }

    pub fn unpack(self, sources: &Sources, folder: &Folder) -> Result<()> {
        match self {
            Subject::Lua => {
                folder.copy_in([sources.folder("lua-src", "lua-5.4")?.join("."), own_file("lua.c")])?;
                folder.write("Makefile", LUA_MAKEFILE)
            }
            Subject::Googletest => {
                folder.copy_in([Path::new(GOOGLETEST).join(".")])?;
                folder.write("Makefile", GOOGLETEST_MAKEFILE)
            }
            Subject::Strsim => {
                folder.copy_in([sources.package("strsim")?.join(".")])?;
                // The folder lies in this workspace, of which it is no member.
                folder.write("Cargo.toml", &(folder.read("Cargo.toml")? + "\n[workspace]\n"))
            }
        }
    }

    pub fn build_script(self) -> &'static str {
        match self {
            Subject::Lua | Subject::Googletest => "mkdir -p $OUT && make --silent --jobs $(nproc)",
            Subject::Strsim => {
                "$CARGO test --offline --lib --no-run --target-dir $OUT
                 cp $(ls -t $OUT/debug/deps/strsim-* | grep -v '[.]' | head -n 1) $OUT/tests"
            }
        }
    }

    /// The arguments that make `program` run each test, with no times in its output where it can leave them out.
    pub fn tests(self, folder: &Folder, program: &str) -> Result<Vec<String>> {
        let mut tests = Vec::new();
        match self {
            Subject::Lua => {
                let scripts =
                    include_str!("../../../../demo/scripts.txt").lines().filter(|line| !line.starts_with('#'));
                for (name, code) in scripts.filter_map(|line| line.split_once(' ')) {
                    let check = "local function check(found, wanted) print(found) assert(found == wanted) end";
                    tests.push(format!("suite/{name}.lua"));
                    folder.write(&format!("suite/{name}.lua"), &format!("{check}\n{code}\n"))?;
                }
            }
            Subject::Googletest => {
                let listing = folder.run(&format!("{program} --gtest_list_tests"))?;
                let mut suite = "";
                for line in listing.lines() {
                    match line.split_whitespace().next() {
                        Some(case) if line.starts_with(' ') => {
                            tests.push(format!("--gtest_print_time=0 --gtest_filter={suite}{case}"));
                        }
                        word => suite = word.unwrap_or_default(),
                    }
                }
            }
            Subject::Strsim => {
                let listing = folder.run(&format!("{program} --list"))?;
                tests.extend(
                    listing.lines().filter_map(|line| Some(format!("--exact {}", line.strip_suffix(": test")?))),
                );
            }
        }
        Ok(tests)
    }
}
