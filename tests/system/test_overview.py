"""The first run is true with the sampler and without, by the program's own CPU clock."""
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

import skips
from harness import HOOKS, LIBRARY, PHPROF, build, ordinary_user, phprof, report, rows, run
from reports import text, view

SHORT_CALLS, THREADS = 2_000_000, 4


WAYS = {
    "run": lambda command: phprof("run", *command),
    "user": lambda command: run(["./phprof", "run", *command], **ordinary_user()),
    "preloaded": lambda command: run(command, {"LD_PRELOAD": LIBRARY}),
    "refused": lambda command: run([build("forbid_call.c"), "perf_event_open", "errno",
                                    PHPROF, "run", *command]),
}


@pytest.fixture(params=WAYS)
def first_run(request, public_folder):
    def play(scene, *flags):
        """Returns the program's own readings, and the report."""
        result = WAYS[request.param]([shutil.copy(build("first_run.c", *flags), "."), scene])
        truth, profile = Counter(), report()
        for name, ns in map(str.split, result.stdout.splitlines()):
            truth[name] += int(ns)
        # These scenes may give too few samples to keep.
        if scene != "brief" and (scene != "asleep" or request.param not in ("run", "user")):
            assert profile["sampler"] != ("sampler" in result.stderr), "a line says what is missing"
        assert not profile["sampler"] or request.param in ("run", "user")
        check_sums(profile)
        return truth, profile
    return play


def check_sums(profile):
    def running(found):
        return sum(row["self_cpu_ns"] or 0 for row in found if row["kind"] != "outside")

    functions = profile["functions"]
    assert running(functions) + profile["outside_cpu_ns"] == approx(profile["cpu_ns"], rel=1e-3)
    assert running(view("tree")) == approx(running(functions), rel=1e-3)
    for row in functions:
        assert (row["calls"] is None) == (row["kind"] == "sampled")
        assert row["self_ns"] is None or row["self_ns"] <= row["total_ns"] + 1, row
        assert row["cpu_ns"] is None or row["self_cpu_ns"] <= row["cpu_ns"] + 1, row


@skips.needs_zydis
def test_shares_are_true(first_run):
    truth, profile = first_run("shares")
    found, whole = rows(), sum(truth.values())
    for name, ns in truth.items():
        assert found[name]["cpu_ns"] == approx(ns, abs=0.06 * whole), name
    assert found["once"]["self_cpu_ns"] == approx(truth["once"], abs=0.04 * whole)
    assert found["read"]["self_cpu_ns"] == approx(truth["in_kernel"], abs=0.04 * whole)
    assert (found["hot"]["calls"], found["read"]["calls"]) == (SHORT_CALLS, 300)
    assert found["hot"]["p99_ns"] is None and found["read"]["p99_ns"] > 0
    if profile["sampler"]:
        assert found["hot"]["self_cpu_ns"] > 0.7 * truth["many"]
        assert found["hot"]["mean_ns"] == approx(found["hot"]["cpu_ns"] / SHORT_CALLS, rel=0.01)
    else:
        assert found["hot"]["cpu_percent"] is found["hot"]["mean_ns"] is None
        assert found["many"]["self_cpu_ns"] == approx(truth["many"], rel=0.05)


def test_a_stripped_program_does_not_read_as_its_library_calls(first_run):
    truth, profile = first_run("shares", "-s")
    whole = sum(truth.values())
    own = sum(row["self_cpu_ns"] for row in profile["functions"] if row["module"] == "first_run")
    assert rows()["read"]["self_cpu_ns"] == approx(truth["in_kernel"], abs=0.04 * whole)
    assert (own if profile["sampler"] else profile["outside_cpu_ns"]) == approx(
        whole - truth["in_kernel"], abs=0.1 * whole)


@skips.needs_zydis
def test_a_function_without_samples_has_its_measured_time(first_run):
    truth, _ = first_run("brief")
    assert 0.3 * truth["brief"] < rows()["brief"]["self_cpu_ns"] < 1.2 * truth["brief"]


@pytest.mark.parametrize("scene", ["busy", "asleep", "tail"])
@skips.needs_zydis
def test_one_long_call_among_millions_is_in_the_total_or_there_is_none(first_run, scene):
    truth, _ = first_run(scene)
    step = rows()["step"]
    assert step["calls"] == SHORT_CALLS + 2
    assert step["total_ns"] is None or step["total_ns"] > 0.8 * truth["long"]
    assert step["max_ns"] is None


@skips.needs_zydis
def test_threads_and_a_killed_child_count_once(first_run):
    truth, profile = first_run("family")
    found = rows()
    assert (profile["processes"], profile["threads"]) == (2, THREADS + 2)
    assert found["hot"]["calls"] == THREADS * SHORT_CALLS
    assert found["once"]["cpu_ns"] == approx(truth["once"], rel=0.15)
    assert profile["cpu_ns"] == approx(sum(truth.values()), rel=0.2)


def test_library_rows_do_not_mislead(first_run):
    truth, profile = first_run("library")
    found = rows()
    assert found["malloc"]["calls"] == 1 and found["malloc"]["mean_ns"] == found["malloc"]["max_ns"]
    assert found["strlen"]["calls"] == SHORT_CALLS
    if profile["sampler"]:
        assert found["strlen"]["mean_ns"] == approx(truth["strlen"] / SHORT_CALLS, rel=0.4)
        assert found["malloc"]["self_cpu_ns"] > 1e6 and "calls from libraries" in text()
        for name in ("histogram", "slowest"):
            assert not any(row["estimated"] for row in view(name, "-f", "malloc"))


def test_a_hot_system_call_has_the_kernel_s_time_or_no_total(first_run):
    truth, _ = first_run("reads")
    read = rows()["read"]
    assert read["total_ns"] is None or read["total_ns"] > 0.7 * truth["read"]
    assert read["mean_ns"] is None or read["mean_ns"] * read["calls"] > 0.5 * truth["read"]


def test_moved_instructions_are_their_function_s(first_run):
    truth, profile = first_run("chase")
    assert not profile["sampler"] or rows()["follow"]["self_cpu_ns"] > truth["follow"] / 3


def test_a_merged_file_shows_what_its_run_does():
    phprof("run", build("first_run.c"), "shares")
    phprof("merge", "-o", "all.phprof")
    assert rows("all.phprof") == rows()


def test_an_inlined_function_with_hooks_keeps_its_time():
    program = build("first_run.c", HOOKS, "-DOWN=static inline __attribute__((always_inline))")
    result = phprof("run", "--sample", program, "shares")
    truth = dict(map(str.split, result.stdout.splitlines()))
    assert rows()["once"]["cpu_ns"] == approx(int(truth["once"]), rel=0.1)


def test_a_function_stays_below_its_inlined_caller():
    phprof("run", "--sample", build("first_run.c", HOOKS), "shares")
    found = {row["name"]: row for row in view("tree")}
    assert found["shares"]["cpu_ns"] > found["once"]["cpu_ns"] > 0 and found["once"]["calls"] == 1


def advice(stderr):
    assert stderr.count("Probe cost can be") == 1
    lines = stderr[stderr.index("Probe cost can be"):].replace("\\\n", "").splitlines()
    return next((shlex.split(line) for line in lines if line.startswith("  phprof run")), None)


@skips.needs_zydis
def test_the_advice_keeps_the_values_that_were_asked_for():
    words = advice(phprof("run", "--by", "hot=arg1/long", build("first_run.c"), "sleepers").stderr)
    assert words[2:6] == ["--sample", "--by", "hot=arg1/long", "--"]


@pytest.mark.parametrize("pattern", ["*", "hot,idl?"])
def test_the_advice_can_be_pasted_and_keeps_hot_spots(pattern):
    program = build("first_run.c")
    words = advice(phprof("run", "-p", pattern, program, "sleepers", "it's secret").stderr)
    assert words[:4] == ["phprof", "run", "--sample", "-p"]
    assert set(words[4].split(",")) == set(pattern.split(","))
    assert words[5:] == ["--", str(program), "sleepers", "it's secret"]
    assert "secret" not in text()
    assert not any(b"secret" in path.read_bytes() for path in Path().glob("phprof.out/*/*"))
    assert "  phprof run" not in phprof(*words[1:]).stderr
    assert rows()["hot"]["calls"] == SHORT_CALLS
