"""Prints the tests of the build folder as JSON. Meson's own Python runs this: see meson.rs."""

from __future__ import annotations

import json
import os
import pickle
import sys
from typing import TYPE_CHECKING

from mesonbuild import build

if TYPE_CHECKING:
    from mesonbuild.backend.backends import TestSerialisation

with open("meson-private/meson_test_setup.dat", "rb") as file:
    tests: list[TestSerialisation] = pickle.load(file)
project = build.load(".")
setup = project.test_setups.get(project.test_setup_default_name or "")
inherited: dict[str, str] = dict(os.environ)
base: dict[str, str] = setup.env.get_env(dict(inherited)) if setup else inherited
multiplier: float = setup.timeout_multiplier if setup else 1
excluded: set[str] = set(setup.exclude_suites) if setup else set()


def describe(test: TestSerialisation) -> dict[str, object]:
    environment = test.env.get_env(dict(base))
    changed = {name for name in {*inherited, *environment} if inherited.get(name) != environment.get(name)}
    wrapper = (setup.exe_wrapper if setup else None) or []
    if test.is_cross_built and test.needs_exe_wrapper and test.exe_wrapper:
        wrapper = wrapper + test.exe_wrapper.get_command()
    return {
        "name": f"{test.project_name}:{test.name}",
        "command": wrapper + test.fname + test.cmd_args,
        "environment": {name: environment.get(name) for name in test.env.get_names() | changed},
        "directory": test.workdir,
        "timeout": max(test.timeout or 0, 0) * max(multiplier, 0),
        "should_fail": test.expected_fail if hasattr(test, "expected_fail") else test.should_fail,
        "is_parallel": test.is_parallel,
        "is_tap": str(test.protocol) == "tap",
    }


def is_excluded(test: TestSerialisation) -> bool:
    return any(excluded & {suite, *suite.split(":", 1), ":" + suite.partition(":")[2]} for suite in test.suite)


json.dump([describe(test) for test in tests if not is_excluded(test)], sys.stdout)
