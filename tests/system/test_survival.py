"""Profiles of programs that crash, are killed or still run, and tables as untrusted input."""
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import machine
from harness import HOOKS, LIBRARY, build, calls, phprof, preload, report, settings
from lives import files, life, needs_root, runs, serving, tables_on_tmpfs, with_own_mounts

QUIET = settings(quiet=1)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT])
def test_a_killed_program_loses_no_call(number):
    assert preload(life(f"work=12345 raise={number:d}"), check=False).status == -number
    for _ in range(2):
        assert not report()["complete"]
        assert calls()["work"] == 12345
    assert files() == [".phprof"] and not tables_on_tmpfs()


def test_the_first_process_finishes_its_killed_children():
    preload(life("child work=2 raise=9 end child work=3 exec env -i /bin/true end"), QUIET)
    assert set(files()) == {".phprof"} and not tables_on_tmpfs()
    assert calls()["work"] == 5


def test_a_running_program_is_read_and_left_alone():
    with serving() as server:
        server.work(5)
        assert not report()["complete"]
        assert calls()["work"] == 5
        preload(["true"], settings(output="other"))
        server.work(6)
        assert calls()["work"] == 11 and len(tables_on_tmpfs()) == 1
        assert sorted(os.listdir(f"/proc/{server.pid}/fd")) == ["0", "1", "2"]
        assert server.stop() == 0
    assert report()["complete"] and calls()["work"] == 11


def test_a_thousand_forked_children_are_counted():
    preload(life("workers=1000"), QUIET)
    assert calls()["work"] == 1000
    assert not tables_on_tmpfs()


@needs_root
@pytest.mark.parametrize("story, count", [
    ("work=1 nobody work=2", 3), ("child nobody work=2 end", 2), ("nobody workers=3", 3),
    ("work=1 chroot=. work=2", 3)])
def test_a_process_that_loses_access_leaves_its_tables(story, count):
    assert preload(life(story), QUIET).stderr == ""
    assert calls()["work"] == count and report()["complete"]
    assert set(files()) == {".phprof"} and not tables_on_tmpfs()


def test_a_renamed_run_is_still_finished():
    result = with_own_mounts("""
        profiled $LIFE work=4 raise=9 || mv phprof.out moved
        phprof report moved >/dev/null
        ls /dev/shm""")
    assert result.stdout == "" and calls("moved")["work"] == 4


def test_orphans_are_finished_or_spooled_by_the_next_run():
    result = with_own_mounts("""
        export PHPROF_QUIET=1
        PHPROF_OUTPUT=kept profiled $LIFE work=4 raise=9 || true
        PHPROF_RUN=same profiled $LIFE work=5 raise=9 || rm -r phprof.out
        PHPROF_RUN=same profiled $LIFE work=6
        find /dev/shm -type f""")
    [spooled] = result.stdout.split()
    assert spooled.endswith(".phprof")
    assert all(path.stat().st_size for path in Path("kept").glob("*/*"))
    assert (calls("kept")["work"], calls()["work"]) == (4, 6)


def test_a_sweep_leaves_a_replaced_image_to_its_successor():
    result = with_own_mounts(f"""
        profiled $LIFE work=1 exec env -u LD_PRELOAD sh -c \\
            'LD_PRELOAD={LIBRARY} PHPROF_OUTPUT=other $LIFE; ls /dev/shm'
        """)
    assert len(result.stdout.split()) == 1


def test_cleared_tmpfs_is_reported():
    with_own_mounts("""
        PHPROF_OUTPUT=part profiled $LIFE work=2 child work=1 raise=9 end raise=9 || true
        rm "$(ls /dev/shm/* | tail -1)"
        PHPROF_OUTPUT=none profiled $LIFE work=1 raise=9 || true""")
    assert calls("part")["work"] == 2 and not report("part")["complete"]
    assert "missing" in phprof("report", "part").stdout
    result = phprof("report", "none", check=False)
    assert result.status == 2 and "missing" in result.stderr and "-life.phprof" in result.stderr


def test_a_reader_that_cannot_write_still_reads_and_removes_nothing():
    result = with_own_mounts("""
        profiled $LIFE work=4 raise=9 || mount --bind -o ro phprof.out phprof.out
        phprof report --format json
        ls /dev/shm >left""")
    assert json.loads(result.stdout)["functions"][0]["calls"] == 4
    assert len(Path("left").read_text().split()) == 1


@pytest.fixture(name="tables")
def copy_of_tables():
    """A copy, in a folder of its own, of the tables of a program that made seven calls."""
    Path("copy").mkdir()
    with serving(env=settings(max_memory="2M")) as server:
        server.work(7)
        [original] = tables_on_tmpfs()
        copy = Path(shutil.copy(original, "copy"))
        server.stop()
    return copy


def test_copied_tables_are_read_and_kept(tables):
    assert calls("copy")["work"] == calls(tables)["work"] == 7
    assert list(Path("copy").iterdir()) == [tables]


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:100], lambda data: data[:-1],
    lambda data: bytes(8) + data[8:], lambda data: data[:8] + b"\x63" + data[9:],
    lambda data: data[:12] + b"\xff" * (len(data) - 12), lambda data: b"#!/bin/sh\n" * 5000,
], ids=["empty", "short", "truncated", "no-magic", "newer", "ones", "foreign"])
def test_damaged_tables_are_named(tables, damage):
    tables.write_bytes(damage(tables.read_bytes()))
    result = phprof("report", "copy", check=False)
    assert result.status == 2 and tables.name in result.stderr
    assert tables.exists()


@pytest.mark.parametrize("name", ["pipe.phprof", "pipe.tables"])
def test_a_fifo_never_blocks_the_reader(name):
    os.mkfifo(name)
    for path in (name, "."):
        result = phprof("report", path, check=False)
        assert result.status == 2 and name in result.stderr


def test_a_planted_tables_link_deletes_nothing(tables):
    preload(life("work=1"), QUIET)
    (runs()[-1] / tables.name).symlink_to(tables.resolve())
    phprof("report")
    Path("victim").write_text("precious")
    (runs()[-1] / "planted.tables").symlink_to(Path("victim").resolve())
    assert phprof("report", check=False).status == 2
    assert tables.exists() and Path("victim").read_text() == "precious"


@pytest.mark.parametrize("plant", ['ln -s "$PWD/victim"', 'ln -s "$PWD/absent"', "ln victim"])
def test_a_planted_profile_is_not_overwritten_and_costs_no_tables(plant):
    Path("victim").write_text("precious")
    result = with_own_mounts(f"""
        profiled $LIFE work=4 raise=9 || file=$(echo phprof.out/*/*.phprof)
        rm "$file"; {plant} "$file"
        phprof report >/dev/null || true
        rm phprof.out/*/*.phprof
        phprof report --format json""")
    assert Path("victim").read_text() == "precious" and not Path("absent").exists()
    assert json.loads(result.stdout)["functions"][0]["calls"] == 4


@pytest.mark.parametrize("fork", ["fork", pytest.param("_Fork", marks=pytest.mark.skipif(
    machine.GLIBC < (2, 34), reason="needs a newer glibc"))])
def test_a_child_of_a_signal_handler_does_not_see_its_parents_later_calls(fork):
    program = build("forking_handler.c", HOOKS, f"-DFORK={fork}")
    for _ in range(3):
        assert preload([program], settings(quiet=1)).stdout == "0\n"
