"""PHPROF_STACKS keeps the whole stack of the slowest calls, from anywhere."""
import sys

import pytest

from harness import HOOKS, build, calls, phprof, preload, report, run, settings


def slowest_stack(function):
    """The names on the stack of the function's slowest call, outermost first."""
    rows = report("--view", "slowest", "--function", function)["slowest"]
    return [frame.split(" at ")[0] for frame in rows[0]["stack"]]


@pytest.mark.parametrize("place", ["in_handler", "in_loader", "on_full_stack", "beside_loader",
                                   "in_child"])
@pytest.mark.parametrize("flags, chosen", [
    ([], {"patch": "timed"}), ([HOOKS], {"exclude": "untimed"})],
    ids=["patch", "hooks"])
@pytest.mark.emulated
def test_a_stack_is_kept_and_nothing_changes(place, flags, chosen):
    command = [build("stacks_hard.c", "-fno-optimize-sibling-calls", "-Wl,-z,now", *flags), place]
    assert preload(command, settings(stacks=1, quiet=1, **chosen)) == run(command)
    stack = slowest_stack("timed")
    assert stack[stack.index(place) + 1] == "untimed"
    assert ("main" in stack) == place.startswith("in_")


def test_frame_pointers_stand_in_for_unwind_information():
    flags = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"]
    preload([build("stacks_hard.c", "-fno-optimize-sibling-calls", HOOKS, *flags), "in_loader"],
            settings(stacks=1, exclude="untimed"))
    assert {"in_loader", "untimed"} <= set(slowest_stack("timed"))


def test_stacks_pass_through_timed_callers():
    preload([build("stacks_hard.c", "-fno-optimize-sibling-calls"), "in_loader"],
            settings(stacks=1, patch="*", symbols="*"))
    stack = slowest_stack("timed")
    assert [stack[0], *stack[-4:]] == ["_start", "main", "dl_iterate_phdr", "in_loader", "untimed"]


@pytest.mark.emulated
def test_the_outermost_calls_of_a_recursion_have_stacks():
    preload([build("stacks_hard.c", "-fno-optimize-sibling-calls"), "recurse"],
            settings(stacks=1, patch="recurse"))
    rows = report("--view", "slowest", "--function", "recurse")["slowest"]
    assert [sum(frame.startswith("recurse") for frame in row["stack"])
            for row in rows] == [0, 1, 2, 3, 4]


def test_the_path_to_the_slowest_malloc_in_python():
    summary = phprof("run", "-s", "malloc", "--stacks", "--", sys.executable,
                     "-c", "bytearray(1 << 26)").stderr
    stack = slowest_stack("malloc")
    # Which call is the slowest varies, and those made during imports are deeper than is kept.
    assert "Py_BytesMain" in stack and stack[0] == "_start" or len(stack) >= 128
    assert summary.count("    from ") == len(stack)


def test_a_library_that_libunwind_loaded_first_is_still_timed():
    phprof("run", "--stacks", "-s", "lzma_code", sys.executable, "-c",
           "import lzma; lzma.compress(b'')")
    assert calls()["lzma_code"] >= 1
