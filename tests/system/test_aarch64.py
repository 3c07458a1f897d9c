"""What is particular to aarch64, besides the host programs named after it."""
import re
import time
from pathlib import Path

import pytest

import machine
from harness import HOOKS, LIBRARY, build, preload, rows, run, settings, started, workload

pytestmark = [pytest.mark.emulated,
              pytest.mark.skipif(machine.NAME != "aarch64", reason="needs aarch64")]


def test_every_object_of_the_library_declares_its_landing_pads():
    objects = list(LIBRARY.parent.glob("library/**/*.o"))
    assert any(path.name.endswith(".S.o") for path in objects)
    assert [path for path in objects if "BTI" not in run(["readelf", "-n", path]).stdout] == []


@pytest.mark.parametrize("clock", ["tsc", "tsc-unordered", "monotonic", "cpu"])
def test_calls_shorter_than_a_tick_are_all_timed(clock):
    preload([*workload("calls", HOOKS), "leaf", 20000], settings(clock=clock))
    leaf = rows()["leaf"]
    assert leaf["calls"] == leaf["timed_calls"] == 20000
    figures = [leaf[f"{name}_ns"] for name in ("min", "p50", "p99", "max", "total")]
    assert figures == sorted(figures) and 0 < leaf["total_ns"] < rows()["main"]["total_ns"]


@pytest.mark.skipif(not machine.CROSS_BUILD, reason="uses qemu's server for gdb")
def test_gdb_sees_through_stubs():
    # qemu 7.2 does not tell gdb how to strip a signature.
    program = build("patch_entries.c", "-mbranch-protection=bti")
    env = settings(patch="*") | {"LD_PRELOAD": LIBRARY, "QEMU_GDB": "socket"}
    with started([program], env) as child:
        while not Path("socket").exists() and child.poll() is None:
            time.sleep(0.01)
        script = [f"set sysroot {machine.CROSS_BUILD}/root", "set backtrace limit 20",
                  f"set solib-search-path {LIBRARY.parent}", "target remote socket",
                  "break *case_counter + 8", "continue", "backtrace"]
        shown = run(["gdb-multiarch", "-batch", *(f"-ex={line}" for line in script), program])
    names = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+)", shown.stdout, re.MULTILINE)
    assert [name for name in names if name not in ("return_stubs", "timed_call")][:3] == [
        "case_counter", "case_wrapper", "main"]
