"""The mistakes of a first day get a next step, and real programs get output that can be read."""
import shlex
from pathlib import Path

import pytest

from harness import PHPROF, build, calls, phprof, report, run, workload
from lives import life, serving
from reports import line_of, text, view


@pytest.mark.parametrize("flag, pattern, hint", [
    ("-s", "shop::restock", "need -p"), ("-p", "restock", "as in shop::restock"),
    ("-s", "mall.*", "not regular expressions"), ("-s", "malloc free", "not spaces"),
    ("-s", "libc.so.6", "put *@ before"), ("-p", "shop::restock(int)", "leave out the parameters"),
    ("-s", "mallco", "phprof list")])
def test_a_pattern_that_matched_nothing_gets_a_hint(flag, pattern, hint):
    line, = phprof("run", "-q", flag, pattern, build("containers.cpp")).stderr.splitlines()
    assert f"'{pattern}' matched nothing" in line and hint in line


def test_an_empty_run_is_explained():
    stripped = build("containers.cpp", "-s")
    assert "is stripped" in phprof("run", "-q", "-p", "main", stripped).stderr
    assert "is stripped, so -p" in phprof("run", "-p", "*", stripped).stderr
    paused = phprof("run", "--paused", stripped).stderr
    assert "began paused" in paused and "phprof report" not in paused


@pytest.mark.parametrize("words, warned", [
    (["true", "-s", "malloc"], True), (["true", "--stacks"], True), (["true", "-s"], False),
    (["--", "true", "-s", "malloc"], False), (["-q", "true", "-p", "x"], False)])
def test_flags_after_the_program_are_pointed_out(words, warned):
    assert ("before the program" in phprof("run", *words).stderr) == warned


@pytest.mark.parametrize("words, hint", [
    (["./app"], "phprof run PROGRAM"), (["report", "tree"], "--view tree"),
    (["report", "-f", "stock"], "put * around"), (["export"], "callgrind"),
    (["control", "pause", "123"], "and then pause, resume or reset")])
def test_bad_usage_says_what_to_write(words, hint):
    phprof("run", "-p", "*", build("containers.cpp"))
    result = phprof(*words, check=False)
    assert result.status == 2 and hint in result.stderr


def test_the_pid_of_phprof_run_stands_for_its_program():
    with serving([PHPROF, "run", "-q", "--paused", *life("serve")]) as server:
        phprof("control", server.process.pid, "resume")
        server.work(7)
        assert calls(server.process.pid)["work"] == 7
        assert server.stop() == 0


def test_a_program_goes_by_the_link_that_started_it():
    program, *arguments = workload("js")
    Path("alias").symlink_to(program)
    phprof("run", "-p", "duk_*", "./alias", *arguments)
    profile = report()
    assert Path(profile["program"]) == Path.cwd() / "alias"
    assert shlex.split(profile["suggested_command"])[-1] == profile["program"]
    assert "is a link" in phprof("run", "-q", "-p", "*@alias", "./alias", *arguments).stderr


def test_the_advice_never_leaves_out_all_that_was_chosen():
    phprof("run", "-s", "memmove", *workload("js"))
    assert "--sample -s memmove --" in report()["suggested_command"]


def test_the_tutorial_finds_a_collection_inside_an_allocation():
    phprof("run", "-p", "duk_push_object,duk_heap_mark_and_sweep", *workload("js"))
    assert any(row["timed_caller"] == "duk_push_object"
               for row in view("callers", "--function", "duk_heap_mark_and_sweep"))


def test_cold_parts_are_no_news():
    program = build("containers.cpp")
    assert ".cold" in run(["nm", program]).stdout
    phprof("run", "-p", "*", program)
    assert not report()["notes"]


@pytest.mark.parametrize("clang", [False, True])
def test_a_containers_allocation_has_the_line_that_used_the_container(clang):
    phprof("run", "-s", "operator new", build("containers.cpp", clang=clang))
    row, = view("callers")
    assert (row["caller"], Path(row["file"]).name, row["line"], row["calls"]) == (
        "shop::shelve(int)", "containers.cpp", line_of("allocates", "containers.cpp"), 10)


@pytest.mark.parametrize("clang", [False, True])
def test_a_stack_has_a_frame_for_each_inlined_call(clang):
    phprof("run", "-s", "operator new", "--stacks", build("containers.cpp", clang=clang))
    assert view("slowest")[0]["stack"][-2:] == [
        f"shop::{function}(int) at containers.cpp:{line_of(comment, 'containers.cpp')}"
        for function, comment in (("restock", "shelves"), ("shelve", "allocates"))]


def test_an_overview_of_callers_is_short():
    phprof("run", "-s", "malloc", "--", "/usr/bin/python3", "-c", "import json")
    assert "more places" in text("--view", "callers", "--top", 1)
    assert "more places" not in text("--view", "callers", "--top", 1, "--function", "malloc")
