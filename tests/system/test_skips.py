"""Under CI only the skips of tests/skips.py pass."""
import shutil
import sys
from pathlib import Path

import pytest

import machine
from harness import BUILD, ROOT, run

LISTED = "needs aarch64" if machine.NAME == "x86_64" else "particular to x86-64"


@pytest.mark.parametrize("ci, source, passes", [
    ("", "def test(): pytest.skip('a whim')", True),
    ("1", f"def test(): pytest.skip('{LISTED}')", True),
    ("1", "def test(): pytest.skip('a whim')", False),
    ("1", "@pytest.mark.skip\ndef test(): pass", False),
    ("1", "pytest.importorskip('absent')", False),
])
def test_a_skip(ci, source, passes):
    shutil.copy(ROOT / "tests/conftest.py", ".")
    Path("test_it.py").write_text(f"import pytest\n{source}\n")
    # Without a folder of its own, pytest would stop to delete what earlier runs have left.
    result = run([sys.executable, "-m", "pytest", "--basetemp=scratch"],
                 {"CI": ci, "PYTHONPATH": ROOT / "tests", "TEST_BUILD": BUILD}, check=False)
    assert (result.status == 0, "does not allow" not in result.stdout) == (passes, passes)
