"""What the library promises about itself, and about programs that restrict it."""
import os
import re

import pytest

from harness import BUILD, HOOKS, LIBRARY, build, calls, phprof, preload, run, settings


def test_it_needs_only_glibc_and_exports_only_its_own_names():
    needed = re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", LIBRARY]).stdout)
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    exported = run(["nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY]).stdout.split()
    assert {name for name in exported if not name.startswith("phprof_")} == {
        "__cyg_profile_func_enter", "__cyg_profile_func_exit", "__gmon_start__"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="reads x86 assembly")
def test_the_recorder_leaves_vector_registers_alone():
    objects = sorted((BUILD / "library/shim/record").glob("*.o"))
    code = run(["objdump", "-d", *objects]).stdout
    assert "rdtsc" in code and not re.search(r"%[xyz]?mm\d|%st", code)


@pytest.mark.parametrize("flags, chosen", [([HOOKS], {}), ([], {"patch": "descend"})])
def test_a_filter_that_allows_almost_nothing_costs_no_call(flags, chosen):
    assert preload([build("sandboxed.c", *flags)], settings(**chosen)).stdout == "done\n"
    assert calls()["descend"] == 5000


def test_strict_seccomp_stops_the_recording_and_not_the_program():
    assert preload([build("sandboxed.c", HOOKS), "strict"]).stdout == "done\n"
    assert "forbade itself to read the clock" in phprof("report").stdout
