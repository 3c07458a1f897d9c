"""Fixtures for all whole-program tests."""
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, PHPROF


def pytest_configure():
    if not (LIBRARY.exists() and PHPROF.exists()):
        raise pytest.UsageError(f"{PHPROF.parent} lacks the library or the command; run make")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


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
