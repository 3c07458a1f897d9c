"""Programs whose runtimes unwind, or find their frames by return address."""
import re
import shutil
from pathlib import Path

import pytest

import machine
from harness import PROGRAMS, build, cached, phprof, preload, report, rows, run, settings

SOURCES = {"bare": {}, "symbols": {"symbols": "*"}, "patches": {"patch": "*@*"}}
each_source = pytest.mark.parametrize("source", SOURCES)
x86_only = pytest.mark.skipif(machine.NAME != "x86_64", reason="particular to x86-64")


def profile(command, source, **options):
    """Checks that the program behaves as usual, and returns its functions by name."""
    plain = run(command, **options)
    assert plain.stdout
    assert preload(command, settings(quiet=1, **SOURCES[source]), **options) == plain
    return rows()


def counts(row):
    return row["calls"], row["timed_calls"]


def write(**files):
    for name, text in files.items():
        Path(".".join(name.rsplit("_", 1))).write_text(text)


@each_source
def test_luajit(source):
    host = build("runtime_luajit.c", "-lluajit-5.1")
    assert counts(profile([host, PROGRAMS / "runtime_luajit.lua"], source)["luaL_error"]) == (
        301, 301)


@each_source
@pytest.mark.parametrize("stripped", [False, True], ids=["named", "stripped"])
def test_ocaml_with_a_plugin(source, stripped):
    write(host_ml='let () = Dynlink.loadfile "./plugin.cmxs"', plugin_ml="""
        let rec length = function [] -> 0 | _ :: rest -> Gc.minor (); 1 + length rest
        let raises n = try int_of_string n with Failure _ -> 1
        let () = print_int (length (List.init 100 string_of_int) + raises "x")""")
    run(["ocamlopt", "-shared", "plugin.ml", "-o", "plugin.cmxs"])
    run(["ocamlopt", "-linkall", "dynlink.cmxa", "host.ml", "-o", "host"])
    if stripped:
        run(["strip", "host", "plugin.cmxs"])
    functions = profile(["./host"], source)
    assert not [name for name in functions if re.match("caml([A-Z]|_curry|_c_call)", name)]
    if source == "patches":
        assert counts(functions["caml_gc_minor"]) == (100, 100)


@each_source
def test_pandoc(source):
    functions = profile(["pandoc", "-t", "html"], source, stdin="# A *title*\n\n- an item\n" * 50)
    assert not [name for name in functions if re.search("^stg_|zi.*_(info|slow)$", name)]
    assert functions["allocate" if source == "patches" else "write"]["timed_calls"]


@pytest.mark.parametrize("source", ["symbols", "patches"])
@pytest.mark.parametrize("is_haskell", [False, True])
def test_only_a_haskell_library_has_closures(source, is_haskell):
    write(library_c="int Main_go_info(void) { return 1; } int in_c(void) { return 2; }" +
          "int stg_upd_frame_info;" * is_haskell,
          main_c='#include <stdio.h>\nint Main_go_info(void), in_c(void);\n'
                 'int main(void) { printf("%d", Main_go_info() + in_c()); }')
    run(["gcc", "-shared", "-fPIC", "library.c", "-o", "library.so"])
    run(["gcc", "main.c", "./library.so", "-o", "main"])
    functions = profile(["./main"], source)
    assert counts(functions["in_c"]) == (1, 1)
    assert ("Main_go_info" in functions) != is_haskell


@each_source
@pytest.mark.parametrize("stripped", [False, True], ids=["named", "stripped"])
def test_a_library_in_go(source, stripped):
    sources = [PROGRAMS / "runtime_go.go", PROGRAMS / "runtime_go.c"]
    folder = cached("go-library", [
        ["cp", *sources, "."],
        ["env", "CGO_ENABLED=1", "GO111MODULE=off", "go", "build", "-buildmode=c-shared", "-o",
         "library.so"]], sources)
    shutil.copy(folder / "library.so", ".")
    if stripped:
        run(["strip", "library.so"])
    write(main_c='#include <stdio.h>\nint from_c(int);\n'
                 'int main(void) { printf("%d", from_c(100000)); }')
    run(["gcc", "main.c", "./library.so", "-o", "main"])
    functions = profile(["./main"], source)
    assert counts(functions["from_c"]) == (1, 1)
    assert source != "patches" or counts(functions["in_c"]) == (1, 1)
    assert not [name for name in functions if re.match(r"(main|runtime)\.|crosscall2", name)]


@pytest.mark.parametrize("flags", ["-pg", pytest.param("-pg -mfentry", marks=x86_only)])
def test_gprof_keeps_its_counts(flags):
    write(main_c="__attribute__((noipa)) int leaf(int x) { return x * x * 3 + 1; }\n"
                 "int main(void) { for (int i = 0; i < 1000; i++) leaf(i); }")
    # gprof 2.35 finds no calls if main is in a section of its own.
    run(["gcc", "-O2", "-fno-reorder-functions", *flags.split(), "main.c", "-o", "main"])
    phprof("run", "-q", "-p", "*", "./main")
    assert re.search(r" 1000 .* leaf\n", run(["gprof", "-b", "-p", "main"]).stdout)
    assert rows()["leaf"]["calls"] == 1000


@x86_only
def test_a_library_built_with_pg_shows_mcount_its_true_caller():
    write(library_c="int leaf(void) { return 1; }", main_c="""
        #include <stdio.h>
        int leaf(void);
        char *caller;
        __asm__(".text; .globl mcount; .type mcount, @function; mcount:"
                "mov 8(%rbp), %r11; mov %r11, caller(%rip); ret");
        int main(void) { leaf(); printf("%td", caller - (char *)main); }""")
    run(["gcc", "-pg", "-shared", "-fPIC", "-nostdlib", "library.c", "-o", "library.so"])
    run(["gcc", "main.c", "./library.so", "-o", "main"])
    assert profile(["./main"], "symbols")["leaf"]["calls"] == 1


@x86_only
@pytest.mark.parametrize("linker", ["gold", "bfd"])
def test_split_stacks_are_timed(linker):
    program = build("runtime_split_stack.c", "-O1", "-fsplit-stack", f"-fuse-ld={linker}")
    assert counts(profile([program], "patches")["down"]) == (20_000, 20_000)
    assert report()["complete"]
