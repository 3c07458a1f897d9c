"""Each host program behaves the same under phprof, and its call counts are exact.

A case is a folder with a main source, a lib source (default: lib.c beside this file), any
plugin*.c, and case.json:

    calls       entries per function, over all processes
    exit        the status, negative for a signal; 77 unprofiled skips the case on this machine
    modes       the sources that can see those calls: hooks, symbols, patch
    main_flags, lib_flags
and, where needed:
    like        another case, which supplies the sources and keys that this one lacks
    untallied   functions to time as well, whose counts vary from run to run
    plugin_flags
    clang       true for clang alone, false for gcc alone
    env         variables for both runs; an LD_PRELOAD there follows phprof's
    machine     the only architecture that can build it
    glibc       the oldest version that can build it
    binutils    the oldest version that is known to build it
    no_qemu     why it cannot be tested under qemu-user
"""
import json
from collections import Counter
from pathlib import Path

import pytest

import harness
import machine

HERE = Path(__file__).resolve().parent
SKIPPED = 77
MODES = {"hooks": {"hooks"}, "clang": {"hooks"}, "symbols": {"symbols"}, "patch": {"patch"},
         "all": {"hooks", "symbols", "patch"}, "overview": {"patch"},
         "by": {"patch"}, "symbols_by": {"symbols"}}


def load(name):
    """A case's keys, with its files by stem under "files"."""
    own = json.loads((HERE / name / "case.json").read_text())
    base = load(own["like"]) if "like" in own else {"files": {"lib": HERE / "lib.c"}}
    files = {path.stem if path.suffix in (".c", ".cpp", ".rs") else path.name: path
             for path in sorted((HERE / name).iterdir())}
    return base | own | {"name": name, "files": base["files"] | files}


def runs():
    for path in sorted(HERE.glob("*/case.json")):
        case = load(path.parent.name)
        if case.get("machine", machine.NAME) != machine.NAME:
            continue
        for mode, sources in MODES.items():
            if sources <= set(case["modes"]) and not (mode == "clang" and "clang" in case):
                yield pytest.param(case, mode, id=f"{case['name']}-{mode}")


def build(case, mode):
    def command(source, output, *flags):
        compiler = harness.compiler_for(source, case.get("clang", mode == "clang"))
        if compiler == ["rustc"]:
            common = ["-O", "-g", "-Clink-arg=-Wl,-rpath,$ORIGIN"]
        else:
            common = ["-O2", "-g", "-pthread", "-Wl,-rpath,$ORIGIN"]
            own_hooks = any(flag.startswith(harness.HOOKS) for flag in flags)
            common += [harness.HOOKS] * ("hooks" in MODES[mode] and not own_hooks)
        return [*compiler, *common, source, "-o", output, "-L.",
                *(flag.replace("$CASE", str(source.parent)) for flag in flags)]

    files, shared = case["files"], ["-fPIC", "-shared"]
    commands = [command(files["lib"], "libcase.so", *shared, *case["lib_flags"]),
                *(command(source, f"lib{stem}.so", *shared, *case.get("plugin_flags", []), "-lcase")
                  for stem, source in files.items() if stem.startswith("plugin")),
                command(files["main"], "main", *case["main_flags"], "-lcase", "-lm")]
    return harness.cached(case["name"], commands, [HERE / "work.h", *files.values()]) / "main"


@pytest.mark.parametrize("case, mode", runs())
@pytest.mark.emulated
def test_host(case, mode):
    if machine.CROSS_BUILD and "no_qemu" in case:
        pytest.skip(f"under qemu-user: {case['no_qemu']}")
    for part, version in (("glibc", machine.GLIBC), ("binutils", machine.version_of("binutils"))):
        if version < machine.version_in(case.get(part, "0.0")):
            pytest.skip(f"needs a newer {part}")
    program, env = build(case, mode), case.get("env", {})
    plain = harness.run([program], env, check=False)
    if plain.status == SKIPPED:
        pytest.skip("this machine cannot run the case")
    assert plain.status == case["exit"], plain.stderr

    names = ",".join([*case["calls"], *case.get("untallied", [])])
    patterns = {source: names for source in MODES[mode] - {"hooks"}}
    if mode == "overview":  # a wildcard lets a function go untimed
        patterns = {"sample": 1, "patch": ",".join(
            ["*", *(f"{name[:-1]}[{name[-1]}]@*" for name in names.split(","))])}
    if mode.endswith("by"):  # most of these are no strings; under qemu text is too slow
        keys = ("arg1/text", "arg2/long", "result/address", "errno")
        patterns["by"] = ",".join(f"{name}={key}" for name in names.split(",")
                                  for key in keys[mode != "by" or bool(machine.CROSS_BUILD):])
    preloads = {"LD_PRELOAD": f"{harness.LIBRARY} {env.get('LD_PRELOAD', '')}".strip()}
    profiled = harness.run([program], env | preloads | harness.settings(quiet=1, **patterns),
                           check=False)
    assert (profiled.status, profiled.stdout) == (plain.status, plain.stdout), profiled.stderr
    counts = harness.calls()
    assert {name: counts[name] for name in case["calls"]} == case["calls"], profiled.stderr
    if "by" in patterns:
        sums = Counter()
        for row in harness.report("--view", "values")["values"]:
            sums[row["name"], row["key"]] += row["calls"]
        assert sums
        for (name, _), total in sums.items():
            # Values are read after calls, and a thread may run on meanwhile.
            assert total == counts[name] or (name not in case["calls"] and total > counts[name])
