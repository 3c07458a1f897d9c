"""A function without a symbol is chosen as the reports name it: module+0xoffset."""
import pytest

import machine
from harness import HOOKS, build, calls, phprof, rows, run


def stripped(*flags):
    """Writes ./app, and returns the offsets of the functions that it had names for."""
    program = build("patch_nameless.c", *flags)
    run(["strip", "-o", "app", program])
    symbols = map(str.split, run(["nm", "--defined-only", program]).stdout.splitlines())
    return {name: int(offset, 16) for offset, _, name in symbols}


def place(offset):
    return f"app+{offset:#x}"


def summary(*flags):
    result = phprof("run", *flags, "--", "./app")
    assert result.stdout == run(["./app"]).stdout
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
def test_offsets_choose_functions(flags):
    offsets = stripped(*flags)
    first, second = place(offsets["first"]), place(offsets["second"])
    summary("-p", f"{first},{second}")
    assert calls() == {first: 200, second: 100}
    assert rows()[first]["symbol"] == ""
    assert calls("--function", f"app+0x{offsets['second']:08X}") == {second: 100}


def test_an_offset_keeps_its_functions_symbol():
    phprof("run", "-p", f"patch_nameless+{stripped()['first']:#x}", "--", build("patch_nameless.c"))
    assert calls() == {"first": 200}


def test_offsets_exclude_patched_functions():
    offsets = stripped()
    first, second = place(offsets["first"]), place(offsets["second"])
    assert "matched nothing" not in summary("-p", f"{first},{second}", "-x", first)
    assert calls() == {second: 100}


def test_offsets_exclude_hooked_functions():
    offsets = stripped(HOOKS)
    summary("-x", place(offsets["first"]))
    assert calls() == {place(offsets["main"]): 1, place(offsets["second"]): 100}


@pytest.mark.parametrize("distance", [4, 1 << 40])
def test_an_offset_that_starts_no_function(distance):
    offset = stripped()["first"] + distance
    assert (f"{offset:#x} in app was not patched: no function starts at that offset"
            in summary("-p", place(offset)))


@pytest.mark.skipif(machine.NAME != "x86_64", reason="particular to x86-64")
def test_a_cold_part_is_left_alone():
    assert "it is only jumped to" in summary("-p", place(stripped()["rare"]))
