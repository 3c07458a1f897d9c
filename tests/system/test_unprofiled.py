"""A program that the library does not get into is named, and its failure is seen."""
import fcntl
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import BUILD, PHPROF, build, phprof, report
from lives import life, needs_root, serving, tables_on_tmpfs

SEARCHING = ["execlp", "execvp", "execvpe", "posix_spawnp"]
DIRECT = ["execl", "execle", "execv", "execve", "execveat", "fexecve", "posix_spawn", "fork",
          "vfork", *SEARCHING]


def launch(way, name, *bare):
    """Returns the status, and the notes about programs that were not profiled."""
    word = name if way in SEARCHING else f"./{name}"
    status = phprof("run", "-q", "-s", "getppid", build("launch.c"), way, word, *bare,
                    env={"PATH": "/absent:."}, check=False).status
    return status, [note for note in report()["notes"] if "not profiled" in note]


def executable(name, content):
    Path(name).write_bytes(content)
    Path(name).chmod(0o755)


@pytest.mark.parametrize("way", [*DIRECT, "system", "popen"])
def test_each_way_to_start_a_program(way):
    shutil.copy("/bin/false", "dynamic")
    shutil.copy(build("../bench/trivial.c", "-static"), "static")
    assert launch(way, "dynamic") == (1, [])
    status, (note,) = launch(way, "dynamic", "bare")
    assert status == 1 and "dynamic was not profiled: it has no libphprof.so" in note
    status, (note,) = launch(way, "static")
    assert status == 0 and "static was not profiled: it is statically linked" in note
    assert "times" not in note


@pytest.mark.parametrize("way", DIRECT)
def test_a_start_that_fails_leaves_no_note(way):
    executable("script", b"#!/no/such/shell\n")
    assert launch(way, "absent", "bare") == launch(way, "script", "bare") == (99, [])


@pytest.mark.parametrize("way", ["execve", "vfork", "posix_spawn"])
def test_a_file_that_only_the_kernel_refuses_leaves_no_note(way):
    executable("junk", b"junk")
    assert launch(way, "junk", "bare") == (99, [])


def test_a_program_that_is_linked_with_the_library_needs_no_preload():
    shutil.copy(build("../bench/trivial.c", "-Wl,--no-as-needed", f"-L{BUILD}", "-lphprof",
                      f"-Wl,-rpath,{BUILD}"), "linked")
    assert launch("execve", "linked", "bare") == (0, [])


@needs_root
def test_a_setuid_child_is_named():
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours setuid")
    shutil.copy("/bin/true", "other")
    os.chown("other", 65534, 0)
    os.chmod("other", 0o4755)
    assert "other was not profiled: it is setuid" in launch("vfork", "other")[1][0]


@pytest.mark.parametrize("ending, status, number", [
    ("exit=3", 3, None), ("exit_group=4", 4, None), ("raise=9", None, 9), ("raise=11", None, 11)])
@pytest.mark.parametrize("shape", ["profiled", "last image static", "first image static"])
def test_the_run_says_how_its_program_ended(shape, ending, status, number):
    static = build("life.c", "-static")
    command = {"profiled": life(), "last image static": [*life("exec"), static],
               "first image static": [static, "child", "exec", "sh", "-c", ":", "end"]}[shape]
    phprof("run", "-q", *command, ending, check=False)
    failure = report()["failure"]
    assert (failure["exit_status"], failure["signal"]) == (status, number)


def test_the_ending_is_kept_when_another_process_is_finishing_the_tables():
    with serving([PHPROF, "run", "-q", *life("serve")]) as server:
        [tables] = tables_on_tmpfs()
        with open(tables, "rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            os.kill(server.pid, signal.SIGKILL)
            time.sleep(0.3)
        assert server.stop() == -signal.SIGKILL
    assert report()["failure"]["signal"] == signal.SIGKILL


def test_a_child_that_fails_does_not_fail_the_run():
    phprof("run", "-q", *life("child exit=3 end"))
    assert report()["failure"] is None


def test_a_wrapper_that_is_left_out_still_fails_and_names_its_child():
    phprof("run", "-q", "sh", "-c", '"$0" work=1; env -i /bin/true; exit 3', *life(), check=False)
    found = report()
    assert [row["name"] for row in found["functions"]] == ["work"]
    assert found["failure"]["exit_status"] == 3
    assert sum("/bin/true was not profiled" in note for note in found["notes"]) == 1
