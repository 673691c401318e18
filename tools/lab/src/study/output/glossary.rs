//! What the names in a study's report mean.

/// Terms, each with its meaning.
pub type Terms = &'static [(&'static str, &'static str)];

pub const SPECTRA: Terms = &[
    ("bhs", "Branch-hit spectrum: the set of branches that a run took."),
    ("bcs", "Branch-count spectrum: how often it took each branch."),
    ("phs", "Path-hit spectrum: the set of loop-free paths through each function."),
    ("pcs", "Path-count spectrum: how often it took each such path."),
    ("cps", "Complete-path spectrum: the whole sequence of edges."),
    ("ets", "Execution-trace spectrum: that sequence, with the code and the data that it ran through."),
    ("frs", "Fault-revealing spectrum: the test's result. It differs exactly when the test fails."),
    ("failures caught", "Failing runs in which the spectrum differs from the base's."),
    ("failures missed", "Failing runs in which it does not."),
    ("false alarms", "Passing runs in which it differs."),
    ("unsafety", "Failures missed, as a share of the failing runs."),
    ("imprecision", "False alarms, as a share of the runs in which it differs."),
];

pub const SELECTION: Terms = &[
    ("dejavu", "Chooses the tests that took an edge which leads to changed code. It is safe, and the default."),
    ("pythia", "Chooses those that ran a block which a text diff of the code touches. It is safe."),
    ("testtube", "Chooses those that ran a changed function or reached a changed global. It is safe."),
    ("minimize", "Chooses a few tests that still reach every change. It is not safe."),
    ("random:N", "Chooses N% of the tests."),
    ("all", "Chooses every test."),
    ("edge-adequate", "Suites drawn at random that take every edge which the whole pool of tests takes."),
    ("function-adequate", "The same, for functions."),
    ("given", "The suites of --suite-files."),
    ("…-random", "Random suites of the same sizes as those of that kind."),
    ("pool", "All tests, as one suite."),
    ("chosen", "The share of a suite's tests that a technique chooses."),
    ("inclusiveness", "The share of the failing tests that it chooses."),
    ("precision", "The share of the passing tests that it leaves out."),
    ("relative per fault", "The share of the faults that the whole suite finds which the chosen tests find too."),
    ("pays", "The share of suites on which selecting takes less time than the tests left out would."),
    ("leung white", "The same verdict, by Leung and White's cost model, for the mean times."),
];

pub const INTERVALS: Terms = &[
    ("interval", "How many faults were merged into a version, or how many steps of a history lie between two."),
    ("relative", "What the chosen tests find, as a share of what their whole suite finds."),
    ("absolute", "What they find, as a share of all that there is to find."),
    ("per suite", "Counts 1 if any test fails."),
    ("per test", "Counts the failing tests."),
    (
        "per fault",
        "Counts a fault if a failing test reaches it, and fails with that fault alone too. This differs from Kim, Porter \
         and Rothermel's estimator, which asks whether the fault changed the program's state. In a history it counts \
         the steps that change a result, where they count modification points.",
    ),
    (
        "per reached fault",
        "Counts a fault if any failing test reaches it. Their estimator can count no more than this.",
    ),
];

pub const ORDERS: Terms = &[
    ("recorded", "The order in which the tests are listed."),
    ("random", "The mean over all orders."),
    (
        "test",
        "That of spectrace test: the tests that reach the most changes for their time first, and skipped ones last.",
    ),
    ("total-…", "The tests that cover the most statements, branches or paths first."),
    ("additional-…", "Next is always the test that covers the most of those that are not covered yet."),
    ("apfd", "Average percentage of faults detected: the share of the suite that is left when a fault is first found."),
    ("apfdc", "The same with costs: the share of the suite's time that is left."),
];

pub const RANKING: Terms = &[
    ("ochiai", "f / √(F × (f + p)), where f of the F failing tests and p of the P passing ones ran the element."),
    ("tarantula", "(f / F) / (f / F + p / P)."),
    ("dstar", "f² / (p + F − f)."),
    ("op2", "f − p / (P + 1)."),
    ("jaccard", "f / (F + p)."),
    ("faults", "The faults that make some test fail."),
    ("ranked", "Those of them with a faulty line that some test ran. Only they have an EXAM."),
    ("exam", "The share of the ranking that one can expect to read before a faulty line. Lower is better."),
    ("top N", "The share of the faults that are among the first N, however their ties are broken."),
];

pub const CRITERIA: Terms = &[
    ("statement, branch, path", "A suite takes each test that covers a new one of those."),
    ("def-use", "It takes each test in which a variable's definition reaches a new use."),
    ("operational", "It takes each test that changes the inferred invariants."),
    ("size, detection", "The suites' mean number of tests, and the mean share of the faults that they find."),
    ("stacking", "The faults found by suites that are cut or joined to the stacked size, over those of random suites."),
    ("area", "The same over all sizes: the area under the criterion's curve, over that of random suites."),
    ("operational coverage", "How close a suite's invariants are to those of all tests."),
];

pub const STATISTICS: Terms = &[
    ("cases", "The versions, or the faults, that a mean is taken over."),
    ("low, high", "The ends of a 95% confidence interval, by the percentile bootstrap over those cases."),
    ("difference", "The first's mean less the second's, on the cases where both have a value."),
    ("a12", "Vargha and Delaney's effect size: the chance that the first's value is the higher. 0.5 is no effect."),
];

pub const VERSIONS: Terms = &[
    ("base", "The version that it is compared with."),
    ("unstable", "Tests whose result varies from run to run, or that hang on the base. They count in no rate."),
    ("excluded", "Tests that their runner fails or skips on the base. They count in no rate."),
    ("dejavu, pythia, testtube", "How many tests each technique chooses."),
    ("missed", "Failing tests that one of those left out."),
    ("breaches", "Runs that contradict the hierarchy of spectra."),
];
