"""What is particular to aarch64, besides the host programs named after it."""
import pytest

import machine
from harness import HOOKS, LIBRARY, preload, rows, run, settings, workload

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
