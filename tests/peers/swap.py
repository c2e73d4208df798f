"""Run another library's installed tests with knear's classes in place of its own.

A test module of ours describes the job in a `SUITE`, and calls `run(__name__)`. The suite gets a
process of its own, so the swap cannot leak. To see it test by test, with any pytest options:

    python -m tests.peers.swap tests.peers.test_scipy -k ball -v
"""

import importlib
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import knear


@dataclass(eq=False)
class Suite:
    """Also the pytest plugin that runs it."""

    modules: Sequence[str]  # the installed test modules
    replaced: Mapping[str, Sequence[str]]  # for each public module, the names that knear takes over
    excluded: Mapping[str, str]  # why each is left out; keys are test names, which may hold * and ?
    least_passed: int  # guards against a run that passes because little was collected
    prepare: Callable[[], None] = lambda: None  # runs before the swap
    complaints: Callable[[], list[str]] = list  # about the run as a whole, once it is over

    def pytest_configure(self):
        self.prepare()
        for module, names in self.replaced.items():
            for name in names:
                setattr(importlib.import_module(module), name, getattr(knear, name))

    def pytest_collection_modifyitems(self, items):
        for pattern, reason in self.excluded.items():
            glob = pattern.replace("[", "[[]")
            for item in items:
                if fnmatchcase(item.name, glob) or fnmatchcase(item.originalname, glob):
                    item.add_marker(pytest.mark.skip(reason=reason))

    def pytest_sessionfinish(self, session):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        complaints = self.complaints()
        if len(reporter.stats.get("passed", [])) < self.least_passed:
            complaints.append(f"Fewer than {self.least_passed} tests passed.")
        for complaint in complaints:
            reporter.write_line(f"\n{complaint}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def run(describing_module, *options):
    command = [sys.executable, "-m", __name__, describing_module, "-q", "--tb=short", *options]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-20_000:]


if __name__ == "__main__":
    suite = importlib.import_module(sys.argv[1]).SUITE
    isolated = ["-c", os.devnull, "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*isolated, *sys.argv[2:], "--pyargs", *suite.modules], [suite]))
