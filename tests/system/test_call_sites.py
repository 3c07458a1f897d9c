"""More call sites, and references to symbols, than the library has code ready for."""
import shutil
from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.emulated
FUNCTIONS = 1000


def run_plugins(mode, plugins, repeats=1):
    """Each plugin calls every function `repeats` times. Returns the calls and the timed ones."""
    names = [f"step{i}" for i in range(FUNCTIONS)]
    Path("steps.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names) +
                               "void step_on(void (*next)(void)) { next(); step0(); }\n")
    Path("plugin.c").write_text(
        "".join(f"void {name}(void);\n" for name in names) + "void step_on(void (*)(void));\n" +
        "void run(void) {" + "".join(f"{name}();" for name in names) * repeats + "}\n" +
        "void pass_on(void (*next)(void)) { step_on(next); }\n")
    gcc = [*harness.compiler_for(Path("steps.c")), "-shared", "-fPIC"]
    harness.run([*gcc, "steps.c", "-o", "libsteps.so"])
    harness.run([*gcc, "plugin.c", "-o", "plugin.so", "-L.", "-lsteps", "-Wl,-rpath,$ORIGIN"])
    for path in set(plugins):
        shutil.copy("plugin.so", path)
    command = [harness.build("many_sites.cpp", "-Wl,-rpath,."), mode]
    plain = harness.run([*command, plugins[0]], check=False)
    if plain.status == 77:
        pytest.skip("this kernel cannot forbid new code")
    profiled = harness.preload([*command, *plugins], harness.settings(symbols="step*", quiet=1))
    assert profiled.stdout == plain.stdout != ""
    rows = harness.rows().values()
    return sum(row["calls"] for row in rows), sum(row["timed_calls"] for row in rows)


COPIES = [f"./plugin{i}.so" for i in range(70)]


def test_later_sites_and_references_are_timed_and_unwound():
    assert run_plugins("keep", COPIES) == (70_001, 70_001)
    assert harness.report()["complete"]


def test_the_sites_of_unloaded_code_are_used_again():
    assert run_plugins("unload", COPIES[:1] * 40, repeats=10) == (400_001, 400_001)


def test_where_new_code_is_forbidden_the_loss_is_reported():
    calls, timed = run_plugins("forbid", COPIES)
    assert 60_000 < timed <= calls < 70_001
    assert not harness.report()["complete"]
