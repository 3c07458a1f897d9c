"""phprof.h in every language, compiler, linker and kind of module."""
import pytest

import machine
from harness import HOOKS, LIBRARY, PROGRAMS, ROOT, build, calls, preload, run

pytestmark = pytest.mark.emulated

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
LANGUAGES = {"c99": ["-std=c99"],
             "c++11": ["-xc++", "-std=c++11", "-Wold-style-cast",
                       "-Wzero-as-null-pointer-constant"]}
MARKS = {"constructor": 1, "phase": 1, "outer": 10, "inner": 10, "timer": 10, "program": 10,
         "next": 10, "span": 10}
ANSWERED, UNANSWERED = 2, 0
NO_PIE = ["-fno-pie", "-no-pie"]


def compiled(compiler, *flags):
    run([*machine.compiler(compiler), f"-I{ROOT}/include", *STRICT, *flags,
         PROGRAMS / "marks_everywhere.c", "-o", "marked"])
    return ["./marked"]


def check_marks(program):
    assert run(program, check=False).status == UNANSWERED
    assert preload(program, check=False).status == ANSWERED
    assert calls() == MARKS


@pytest.mark.parametrize("flags", [["-O0", *NO_PIE], ["-O2", *NO_PIE], ["-O2", "-fpie", "-pie"]],
                         ids=" ".join)
@pytest.mark.parametrize("compiler, language", [("gcc", "c99"), ("clang", "c99"),
                                                ("g++", "c++11"), ("clang++", "c++11")])
def test_languages_and_compilers(compiler, language, flags):
    check_marks(compiled(compiler, *LANGUAGES[language], *flags))


@pytest.mark.parametrize("flags", [["-fuse-ld=gold"], ["-fuse-ld=lld"], ["-flto"], ["-pg"],
                                   ["-fvisibility=hidden", "-Wl,-z,now,--gc-sections"]],
                         ids=" ".join)
def test_ways_to_link(flags):
    check_marks(compiled("gcc", "-O2", *NO_PIE, *flags))


@pytest.mark.parametrize("flags", [[], NO_PIE], ids=["pie", "no-pie"])
def test_linking_does_what_preloading_does(flags):
    program = compiled("gcc", "-O2", *flags, "-Wl,--no-as-needed", LIBRARY,
                       f"-Wl,-rpath,{LIBRARY.parent}")
    assert run(program, check=False).status == ANSWERED
    assert calls() == MARKS


def test_a_program_built_with_the_released_header():
    program = compiled("gcc", "-O2", "-DFIRST_VERSION", f"-include{ROOT}/tests/released/phprof.h")
    assert preload(program, check=False).status == ANSWERED
    assert calls() == {name: count for name, count in MARKS.items() if name != "span"}


def test_a_static_program_runs_without_the_library():
    assert run(compiled("gcc", "-O2", "-static"), check=False).status == UNANSWERED


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_disabled_marks_leave_no_trace(compiler, level):
    program = compiled(compiler, level, "-DPHPROF_DISABLE")
    assert "phprof" not in run(["readelf", "--syms", "--relocs", "--wide", *program]).stdout
    assert preload(program, check=False).status == UNANSWERED


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_header_is_never_hooked(compiler):
    preload(compiled(compiler, "-O0", HOOKS), check=False)
    assert calls() == MARKS | {"main": 1, "marked": 1, "construct": 1}


def test_marks_in_a_library_whose_constructor_runs_before_ours():
    library = build("marks_everywhere.c", "-shared", "-fPIC", "-nostartfiles")
    preload([build("marks_plugins.c", "-Wl,--no-as-needed", library)])
    assert calls()["constructor"] == 1


def test_plugins_in_one_place_keep_their_own_names():
    one, two = (build("marks_everywhere.c", "-shared", "-fPIC", f"-DPLUGIN={name}")
                for name in ("one", "two"))
    preload([build("marks_plugins.c"), one, two, one])
    counted = calls()
    assert [counted[name] for name in ("one", "two", "next", "constructor")] == [20, 10, 30, 3]
