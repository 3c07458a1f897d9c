"""Callers and self times when calls are interrupted, or left without a return."""
from collections import Counter

import pytest

from harness import HOOKS, build, preload, report, rows, settings

ROOMS = [f"room{number}" for number in range(6)]
SYMBOLS, SOME_PATCHED = {"symbols": "room*"}, {"patch": "room[0-2]@libmaze"}


@pytest.mark.parametrize("ways", ["throw,cleanup", "jump,alloca", "signal,jump",
                                  "throw,cleanup,jump,alloca,signal,altstack"])
@pytest.mark.parametrize("flags, clang, chosen", [
    pytest.param([HOOKS], False, {}, id="hooks"),
    pytest.param([HOOKS], True, {}, id="clang"),
    pytest.param([], False, SYMBOLS, id="symbols"),
    pytest.param([], False, {"patch": "room?@libmaze"}, id="patch"),
    pytest.param([HOOKS], True, SYMBOLS | SOME_PATCHED | {"timeline": 100}, id="all")])
def test_the_report_agrees_with_the_programs_own_books(ways, flags, clang, chosen):
    program = build(build("maze.cpp", "-shared", "-fPIC", *flags, clang=clang), name="maze")
    books = preload([program, ways], settings(quiet=1, clock="cpu", **chosen)).stdout.splitlines()
    figures, edges = rows(), Counter()
    for row in report("--view", "callers")["callers"]:
        edges[row["timed_caller"], row["name"]] += row["calls"]
    assert len(books) == len(ROOMS)
    for room, line in zip(ROOMS, books):
        own_ns, *calls = map(int, line.split())
        assert [edges[caller, room] for caller in ROOMS] == calls[:len(ROOMS)]
        assert figures[room]["calls"] == figures[room]["timed_calls"] == sum(calls)
        assert own_ns <= figures[room]["self_ns"] <= own_ns * 2
