"""No command destroys a profile."""
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import HOOKS, LIBRARY, PHPROF, build, calls, phprof, preload, run, started
from lives import tables_on_tmpfs, wait_until

WRITERS = [["html"], ["report"], ["export", "--format", "folded"], ["diff", "other", "other"],
           ["merge"]]


def record(*arguments):
    preload([build("named_marks.c"), "phase"])
    phprof("merge", *arguments)


def refused(*arguments, **options):
    result = phprof(*arguments, check=False, **options)
    return result.status == 2 and "cannot write" in result.stderr


@pytest.fixture(name="app")
def running_app():
    with started([build("steady.c", HOOKS)], {"LD_PRELOAD": LIBRARY}, stdin=subprocess.PIPE) as app:
        wait_until(lambda: not phprof("report", app.pid, check=False).status)
        yield app


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_a_profile_is_not_written_over(command):
    record("-o", "kept")
    record("-o", "other")
    kept = Path("kept").read_bytes()
    os.symlink("kept", "soft")
    os.link("kept", "hard")
    Path("cut").write_bytes(kept[:-1])
    for name in ("kept", "soft", "hard", "cut"):
        assert refused(*command, "-o", name)
    for output in ("-", "/dev/stdout", "/dev/fd/3"):
        shell = run(["sh", "-c", '"$@" >> kept 3>> kept', "sh", PHPROF, *command, "-o", output],
                    check=False)
        assert shell.status == 2
    assert Path("soft").is_symlink() and Path("kept").read_bytes() == kept
    Path("text").write_text("PHPROF_SYMBOLS")
    phprof(*command, "-o", "text")


def test_an_input_is_not_written_over():
    record("-o", "other")
    for command in WRITERS[:-1]:
        assert refused(*command, *["other"] * (command[0] != "diff"), "-o", "other")
    assert calls("other")["inner"] == 1


def test_tables_are_not_written_over(app):
    phprof("merge", "-o", "other")
    [awaited], [tables] = Path("phprof.out").glob("*/*.phprof"), tables_on_tmpfs()
    shutil.copy(tables, "copy")
    for command in WRITERS:
        for name in (awaited, tables, "copy"):
            assert refused(*command, "-o", name)
    assert not awaited.stat().st_size and not phprof("report", app.pid).status


def test_a_run_gains_no_file_that_would_spoil_it():
    record("-o", "other")
    [folder] = Path("phprof.out").glob("*/")
    for command in WRITERS:
        assert refused(*command, "-o", folder / "new.phprof")
    phprof("html", "-o", folder / "page.html")
    assert calls()["inner"] == 1


def test_a_merge_replaces_only_what_it_includes():
    record("-o", "job")
    phprof("merge", "-o", "job")
    record("job", "phprof.out", "-o", "job")
    assert refused("merge", "-o", "job")
    assert calls("job")["inner"] == 2


def test_a_snapshot_gives_way_only_to_a_fuller_one(app):
    for name in ("early", "late", "late"):
        phprof("merge", "-o", name)
    assert refused("merge", "early", "-o", "late")
    phprof("control", app.pid, "reset")
    assert refused("merge", "-o", "late")


def test_a_write_that_fails_half_way_leaves_all_as_it_was():
    record("-o", "job")
    kept, files = Path("job").read_bytes(), set(os.listdir())
    assert refused("merge", "job", "-o", "job", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (len(kept) // 2,) * 2))
    assert Path("job").read_bytes() == kept and set(os.listdir()) == files
