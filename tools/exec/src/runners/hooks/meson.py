"""Runs meson with the launcher before each test's command. Meson's own Python runs this: see meson.rs.

`--wrapper` would not do. Meson refuses it beside a test setup that has a wrapper, names its logs after it, and does
not tell it which test it starts.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from mesonbuild import mesonmain, mtest

FOLDER = Path(__file__).parent
LAUNCHER = str(FOLDER / "launcher")
# The launcher sees these in the command, the environment and the folder, or they do not bear on a result.
SEEN = {"name", "project_name", "suite", "fname", "exe_fname", "cmd_args", "env", "workdir", "extra_paths"}
HARMLESS = {"depends", "version", "priority", "verbose", "exe_wrapper"}

# The place and the unique name of each test, by its id.
known: dict[int, tuple[int, str]] = {}
get_test_runner = mtest.TestHarness.get_test_runner
process_test_result = mtest.TestHarness.process_test_result


def name_tests(tests: list[Any]) -> None:
    counts: Counter[str] = Counter()
    for index, test in sorted(enumerate(tests), key=lambda pair: (pair[1].fname + pair[1].cmd_args, pair[0])):
        name = f"{test.project_name}:{test.name}"
        counts[name] += 1
        known[id(test)] = (index, name if counts[name] == 1 else f"{name} #{counts[name]}")


def get_launching_runner(harness: Any, test: Any, *rest: Any) -> Any:
    runner = get_test_runner(harness, test, *rest)
    if not known:
        name_tests(harness.tests)
    if runner.cmd:
        properties = {key: str(value) for key, value in vars(test).items() if value and key not in SEEN | HARMLESS}
        # Meson draws a value for this variable, unless it is given.
        is_off = runner.runobj.env.get("MALLOC_PERTURB_") == "0"
        properties["MALLOC_PERTURB_"] = "0" if is_off else test.env.get_env({}).get("MALLOC_PERTURB_", "")
        # The command line and the test setup can change these.
        properties["timeout"] = str(runner.runobj.timeout)
        properties["repeat"] = str(harness.options.repeat)
        index, unique_name = known[id(test)]
        description = {
            "index": index,
            "name": f"{test.project_name}:{test.name}",
            "unique_name": unique_name,
            "takes_globs": hasattr(mtest, "fnmatch"),
            "wrapper_len": len(runner.cmd) - len(test.fname),
            "properties": properties,
        }
        runner.cmd = [LAUNCHER, json.dumps(description), *runner.cmd]
    return runner


def report_result(harness: Any, result: Any) -> None:
    verdict = "failed" if result.res.is_bad() else "skipped" if result.res is mtest.TestResult.SKIP else "passed"
    with open(FOLDER / "verdicts", "a", encoding="utf-8") as file:
        print(json.dumps([known[id(result.test)][0], verdict]), file=file)
    # Meson shows the command of a failed test, for the user to run again.
    if result.cmd and result.cmd[0] == LAUNCHER:
        result.cmd = result.cmd[2:]
    process_test_result(harness, result)


mtest.TestHarness.get_test_runner = get_launching_runner
mtest.TestHarness.process_test_result = report_result
sys.exit(mesonmain.CommandLineParser().run(sys.argv[1:]))
