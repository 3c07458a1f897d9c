"""Run folders, who joins them, and what the library prints."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import HOOKS, LIBRARY, build, calls, phprof, preload, report, run, settings, started
from lives import files, life, runs, serving, summaries, tables_on_tmpfs

QUIET = settings(quiet=1)


def shell(script):
    """A shell command in which $0 is the life program."""
    return ["sh", "-c", script, *life()]


def test_each_run_has_a_folder_and_the_newest_is_read():
    for count in (1, 2, 3):
        preload(life(f"work={count}"), QUIET)
    assert files() == [".phprof"] * 3
    assert calls()["work"] == 3
    assert calls(*runs())["work"] == 6
    assert calls(next(runs()[1].iterdir()))["work"] == 2
    assert not tables_on_tmpfs()


def test_the_newest_run_does_not_depend_on_names_or_file_times():
    for count, name in enumerate("cba", 1):
        preload(life(f"work={count}"), settings(run=name, quiet=1))
    shutil.copytree("phprof.out", "copy", copy_function=shutil.copyfile)
    os.utime("copy/a", (0, 0))
    assert calls("copy")["work"] == 3


def test_a_merged_file_among_the_runs_does_not_hide_them():
    preload(life("work=1"), QUIET)
    phprof("merge", "phprof.out", "-o", "phprof.out/all.phprof")
    preload(life("work=2"), QUIET)
    assert calls()["work"] == 2


def test_a_named_run_is_shared_and_nothing_is_overwritten():
    results = [preload(life("work=2"), settings(run="same")) for _ in range(3)]
    assert runs() == [Path("phprof.out/same")]
    assert calls()["work"] == 6
    assert [summaries(result.stderr) for result in results] == [1, 0, 0]


def test_children_join_from_any_directory():
    Path("names").write_text("main\n")
    Path("elsewhere").mkdir()
    result = run(shell('cd elsewhere; "$0" work=2; "$0" work=3 workers=4'),
                 settings(output="deep/out", exclude="@names,work") |
                 {"LD_PRELOAD": os.path.relpath(LIBRARY)})
    assert len(runs("deep/out")) == 1 and not os.listdir("elsewhere")
    assert "cannot" not in result.stderr and "'work' matched nothing" not in result.stderr
    assert calls("deep/out")["work"] == 0
    assert report("deep/out")["processes"] >= 2


def test_a_child_that_asks_for_another_folder_starts_its_own_run():
    result = preload(shell('"$0" work=1; PHPROF_OUTPUT=other "$0" work=2; true'))
    assert (calls()["work"], calls("other")["work"]) == (1, 2)
    assert summaries(result.stderr) == 2


@pytest.mark.parametrize("kept", ["", "PHPROF_OUTPUT=out"])
@pytest.mark.parametrize("story", ["{}", "child {} end"])
def test_a_child_with_a_bare_environment_joins(story, kept):
    child = f"exec env -i LD_PRELOAD={LIBRARY} {kept} {life()[0]} work=2"
    result = preload(life("work=1 " + story.format(child)), settings(output="out"))
    assert os.listdir() == ["out"] and len(runs("out")) == 1
    assert calls("out")["work"] == 3 and summaries(result.stderr) == 1


def test_printing_a_summary_adds_no_call():
    counts = []
    for quiet in (1, 0):
        preload(life("work=1"), settings(symbols="*", quiet=quiet))
        counts.append(calls())
    assert counts[0] == counts[1]


def test_each_image_has_a_file_and_the_summary_covers_all():
    program = life()[0]
    result = preload(life(f"work=1000 workers=2 exec {program} work=234"))
    assert files() == [".phprof"] * 4
    assert report()["complete"]
    assert summaries(result.stderr) == 1 and "1,236" in result.stderr


def test_idle_forked_children_leave_no_file():
    preload(life("work=1 child end child end"), QUIET)
    assert files() == [".phprof"]


def test_a_hook_before_libc_starts_still_passes_the_run_on():
    result = preload([build("early_hook.c", HOOKS), *life("work=1")], QUIET)
    assert result.stdout == f"{os.sysconf('SC_PAGESIZE')}\n"
    assert len(runs()) == 1
    assert (calls()["early"], calls()["work"]) == (1, 1)


def test_wrappers_are_left_out_unless_asked_for():
    preload(shell('"$0" work=1; true'), QUIET)
    assert set(calls()) == {"work"}
    assert len(calls("--all-processes")) > 1


def test_only_one_variable_is_added():
    plain = set(run(["env"]).stdout.splitlines())
    added = set(preload(["env"]).stdout.splitlines()) - plain
    assert {line.split("=")[0] for line in added} == {"LD_PRELOAD", "PHPROF_JOINED"}


@pytest.mark.parametrize("ending", ["", "exit=0", "_exit=0", "exit_group=0"])
def test_summary_is_printed_once(ending):
    result = preload(life(f"work=1 workers=3 {ending}"))
    assert summaries(result.stderr) == 1 and not result.stdout


@pytest.mark.parametrize("story, chosen", [("clone=0", {}), ("workers=1", {"patch": "*@libc"})])
def test_a_child_leaves_one_finished_profile(story, chosen):
    """With libc patched, a child makes calls before fork's handlers run."""
    preload(life(story), settings(**chosen))
    assert files() == [".phprof"] * 2 and report()["complete"]


@pytest.mark.parametrize("command", ["ls", "sort"])
def test_programs_that_close_stderr_get_a_summary(command):
    assert "fclose" in preload([command], settings(symbols="fclose")).stderr
    assert "'nothing_here'" in preload([command], settings(symbols="nothing_here", quiet=1)).stderr


@pytest.mark.parametrize("then", ["", "exec {} work=1"])
def test_summary_never_goes_into_a_file_that_took_descriptor_2(then):
    preload(life("work=1 stderr=data " + then.format(*life())))
    assert Path("data").read_text() == ""


def test_the_wish_for_a_summary_does_not_kill_a_sandboxed_program():
    assert preload(life("work=1 sandbox work=2 exit=7"), check=False).status == 7
    assert calls()["work"] == 3


def test_a_closed_pipe_as_stderr_does_not_kill():
    reader, writer = os.pipe()
    os.close(reader)
    with started(life("work=1 exit=7"), {"LD_PRELOAD": LIBRARY, "PHPROF_TYPO": 1},
                 stderr=writer) as child:
        assert child.wait() == 7
    os.close(writer)


def test_a_full_pipe_as_stderr_does_not_hang():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    with started(life("work=1"), {"LD_PRELOAD": LIBRARY}, stderr=writer) as child:
        assert child.wait(30) == 0
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("variable, value, named", [
    ("PHPROF_CLOCK", "sundial", "sundial"), ("PHPROF_SAMPLE", "maybe", "maybe"),
    ("PHPROF_MAX_MEMORY", "lots", "lots"), ("PHPROF_TIMELINE", "-1", "-1"),
    ("PHPROF_RUN", "../up", "../up"), ("PHPROF_SYMBOL", "malloc", "PHPROF_SYMBOL"),
    ("PHPROF_EXCLUDE", "@absent", "absent"), ("PHPROF_SYMBOLS", "no_such_*", "no_such_*"),
    ("PHPROF_CLOCK", "a\n\033[2J", r"\x1b[2J")])
def test_a_bad_setting_gets_one_line_in_the_whole_run(variable, value, named):
    result = preload(shell('"$0" work=1; exec "$0" work=2'), QUIET | {variable: value})
    [line] = result.stderr.splitlines()
    assert variable in line and named in line
    assert calls()["work"] == 3


def test_a_pattern_that_only_a_child_matches_is_not_reported():
    assert preload(shell('"$0" work=1; true'), settings(symbols="setgid", quiet=1)).stderr == ""


def test_neither_environment_nor_arguments_are_recorded():
    secret = b"hunter2"
    with serving(life("serve chdir=/../hunter2"), {"LD_PRELOAD": LIBRARY, "TOKEN": "hunter2"},
                 stderr=subprocess.DEVNULL) as server:
        server.work(1)
        [tables] = tables_on_tmpfs()
        with open(tables, "rb") as file:
            assert secret not in file.read(8 << 20)
        assert tables.stat().st_mode & 0o777 == 0o600
        server.stop()
    [profile] = runs()[0].iterdir()
    assert secret not in profile.read_bytes()


def test_a_program_that_the_loader_was_asked_to_run_keeps_its_name():
    program, *arguments = life()
    loader = re.search(r"interpreter: (\S+)\]", run(["readelf", "-l", program]).stdout)[1]
    preload([loader, program, *arguments])
    assert report()["program"] == str(program)
