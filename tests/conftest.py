"""Fixtures for all whole-program tests."""
import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import skips
from harness import LIBRARY, PHPROF


def pytest_configure():
    if not (LIBRARY.exists() and PHPROF.exists()):
        raise pytest.UsageError(f"{PHPROF.parent} lacks the library or the command; run make")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A script that starts the tests with & has these ignored, and so would every program here.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def refuse_unexpected_skip(report):
    if not (os.environ.get("CI") and report.skipped):
        return
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
    if not skips.is_allowed(report.nodeid, reason.removeprefix("Skipped: ")):
        report.outcome, report.longrepr = "failed", f"{reason}. tests/skips.py does not allow that."


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_unexpected_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_unexpected_skip((yield).get_result())


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder, so the default phprof.out is its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public_folder(monkeypatch):
    """Starts the test in a folder that any user can write, holding the library and the command."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        for product in (LIBRARY, PHPROF):
            shutil.copy(product, folder)
        monkeypatch.chdir(folder)
        yield folder
