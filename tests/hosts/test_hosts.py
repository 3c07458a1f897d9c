"""Each host program behaves the same under phprof, and its call counts are exact.

A case is a folder with a main and a lib source, optional plugin*.c, and case.json:

    calls       entries per function, over all processes
    exit        the status, negative for a signal; 77 unprofiled skips the case on this machine
    modes       the sources that can see those calls: hooks, symbols, patch
    main_flags, lib_flags
    clang       optional: true or false where only that compiler, or only gcc, can build it
    env         optional: variables for both runs; an LD_PRELOAD there follows phprof's
"""
import json
from pathlib import Path

import pytest

import harness

SKIPPED = 77
MODES = {"hooks": {"hooks"}, "clang": {"hooks"}, "symbols": {"symbols"}, "patch": {"patch"},
         "all": {"hooks", "symbols", "patch"}}


def runs():
    for path in sorted(Path(__file__).resolve().parent.glob("*/case.json")):
        spec = json.loads(path.read_text())
        for mode, sources in MODES.items():
            if sources <= set(spec["modes"]) and not (mode == "clang" and "clang" in spec):
                yield pytest.param(path.parent, spec, mode, id=f"{path.parent.name}-{mode}")


def build(case, spec, mode):
    def command(source, output, *flags):
        compiler = harness.compiler_for(source, spec.get("clang", mode == "clang"))
        if compiler == "rustc":
            common = ["-O", "-g", "-Clink-arg=-Wl,-rpath,$ORIGIN"]
        else:
            common = ["-O2", "-g", "-pthread", "-Wl,-rpath,$ORIGIN"]
            common += [harness.HOOKS] * ("hooks" in MODES[mode])
        return [compiler, *common, source, "-o", output, "-L.",
                *(flag.replace("$CASE", str(case)) for flag in flags)]

    shared = ["-fPIC", "-shared"]
    commands = [command(source, "libcase.so", *shared, *spec["lib_flags"])
                for source in case.glob("lib.c*")]
    commands += [command(source, f"lib{source.stem}.so", *shared, "-lcase")
                 for source in sorted(case.glob("plugin*"))]
    commands += [command(source, "main", *spec["main_flags"], "-lcase", "-lm")
                 for source in case.glob("main.*")]
    return harness.cached(case.name, commands, sorted(case.iterdir())) / "main"


@pytest.mark.parametrize("case, spec, mode", runs())
def test_host(case, spec, mode):
    program, env = build(case, spec, mode), spec.get("env", {})
    plain = harness.run([program], env, check=False)
    if plain.status == SKIPPED:
        pytest.skip("this machine cannot run the case")
    assert plain.status == spec["exit"], plain.stderr

    patterns = {source: ",".join(spec["calls"]) for source in MODES[mode] - {"hooks"}}
    preloads = {"LD_PRELOAD": f"{harness.LIBRARY} {env.get('LD_PRELOAD', '')}".strip()}
    profiled = harness.run([program], env | preloads | harness.settings(quiet=1, **patterns),
                           timeout=30, check=False)
    assert (profiled.status, profiled.stdout) == (plain.status, plain.stdout), profiled.stderr
    counts = harness.calls()
    assert {name: counts[name] for name in spec["calls"]} == spec["calls"], profiled.stderr
