//! Times the recording of very short tests, where little but the cost of each test is left.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use spectrace_benches::duet::Rounds;
use spectrace_benches::folder::Folder;
use spectrace_benches::sources::{Sources, own_file};

/// Times spectrace on very short tests beside their plain run, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "short")]
struct Options {
    /// The suites to time, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    suites: Vec<Suite>,
    /// How often each suite runs. The median ratio counts
    #[arg(long, default_value = "5")]
    rounds: NonZeroUsize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    Tiny,
    Gtest,
    Scripts,
    Searches,
    Ctest,
    Skipped,
}

/// How to set up and run a suite. The folders `plain` and `probed` each have its programs.
struct Recipe {
    label: &'static str,
    tests: usize,
    /// Runs in each folder, with `$CC`, `$CXX` and `$TESTS` set.
    set_up: &'static str,
    plain: &'static str,
    /// What follows `spectrace`.
    probed: &'static str,
}

const CTEST_SET_UP: &str =
    "$CC ../short.c -o short; seq $TESTS | sed 's|.*|add_test(t& ./short &)|' > CTestTestfile.cmake";

const SCRIPTS_SET_UP: &str = "$CC ../short.c -o short; seq $TESTS | sed 's|^|../script.sh ./short |' > tests.txt";
/// Cargo puts four folders on the loader's path, in each of which it tries about 20 places.
const SEARCHES_SET_UP: &str = "$CC ../short.c -o short; mkdir a b c d; \
    seq $TESTS | sed 's|^|LD_LIBRARY_PATH=$PWD/a:$PWD/b:$PWD/c:$PWD/d ../script.sh ./short |' > tests.txt";

impl Suite {
    fn recipe(self) -> Recipe {
        let (label, tests, set_up, plain, probed) = match self {
            Suite::Tiny => (
                "Runs of a tiny C program",
                2000,
                "$CC ../short.c -o short; seq $TESTS | sed 's|^|./short |' > tests.txt",
                "sh -e tests.txt",
                "record --commands tests.txt",
            ),
            Suite::Gtest => (
                "GoogleTest cases, over one process for all",
                1000,
                "$CXX -O2 ../cases.cpp -lgtest -lgtest_main -o cases",
                "./cases",
                "record --gtest cases",
            ),
            Suite::Scripts => (
                "Scripts that each start 20 processes",
                100,
                SCRIPTS_SET_UP,
                "sh -e tests.txt",
                "record --commands tests.txt",
            ),
            Suite::Searches => (
                "The same, with a library path such as cargo sets",
                50,
                SEARCHES_SET_UP,
                "sh -e tests.txt",
                "record --commands tests.txt",
            ),
            Suite::Ctest => ("The tiny program under CTest", 1000, CTEST_SET_UP, "ctest", "record -- ctest"),
            Suite::Skipped => ("The same, with no test chosen", 1000, CTEST_SET_UP, "ctest", "test -- ctest"),
        };
        Recipe { label, tests, set_up, plain, probed }
    }
}

fn main() -> Result<()> {
    let Options { suites, rounds } = Options::parse();
    let folder = Folder::new(Sources::locate()?.target_directory.join("short"))?;
    folder.copy_in(["short.c", "cases.cpp", "script.sh"].map(own_file))?;
    println!("| Suite | Tests | Plain test | Plain again | spectrace |\n| --- | ---: | ---: | ---: | ---: |");
    for &suite in Suite::value_variants().iter().filter(|suite| suites.is_empty() || suites.contains(suite)) {
        let Recipe { label, tests, set_up, plain, probed } = suite.recipe();
        folder.run("rm -rf plain again probed; mkdir plain probed")?;
        let in_folder = |name: &str, [c, cpp]: [&str; 2]| format!("(cd {name}; CC='{c}' CXX='{cpp}'; {set_up})");
        let builds = [("plain", ["clang-22", "clang++-22"]), ("probed", ["spectrace cc", "spectrace c++"])];
        let [one, other] = builds.map(|(name, compilers)| in_folder(name, compilers));
        folder.run(&format!("TESTS={tests}; {one} & {other}; wait $!; cp -r plain again"))?;

        // The shell's last wait also reaps spectrace's seccomp supervisor, whose time thus counts.
        let timed =
            |name: &str, line: &str| folder.command(&format!("cd {name}; {line} > ../{name}.log 2>&1; sleep 0.01"));
        let commands =
            || vec![timed("plain", plain), timed("again", plain), timed("probed", &format!("spectrace {probed}"))];
        if suite == Suite::Skipped {
            Rounds::run(1, || Ok(commands()))?;
        }
        let times = Rounds::run(rounds.get(), || {
            (suite != Suite::Skipped).then(|| folder.run("rm -rf probed/.spectrace")).transpose()?;
            Ok(commands())
        })?;
        let expected = if suite == Suite::Skipped { format!("ran 0 of {tests}") } else { format!(" {tests} passed") };
        ensure!(folder.run("tail -n 9 probed.log")?.replace(',', "").contains(&expected), "{label}: no `{expected}`");
        let millis = 1e3 * times.seconds(0) / tests as f64;
        println!("| {label} | {tests} | {millis:.2} ms | {:.2} | {:.2} |", times.ratio(1, 0), times.ratio(2, 0));
    }
    Ok(())
}
