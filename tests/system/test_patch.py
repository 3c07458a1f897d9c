"""PHPROF_PATCH counts exactly, changes nothing, and says what it left alone."""
import shutil
import sys
from pathlib import Path

import pytest

import machine
import random_entries
import skips
from harness import (PROGRAMS, WORKLOADS, build, cached, calls, listed, phprof, preload, report,
                     rows, run, settings, workload)

x86_only = pytest.mark.skipif(machine.NAME != "x86_64", reason="particular to x86-64")
ENTRIES = {f"case_{name}": 1000 for name in
           "counter optional last divisor wrapper switch checked scaled".split()}
NOT_FUNCTIONS = ("part of another function", "start-up code of the C runtime")
PYTHON = [sys.executable, "-c", "import decimal, json, re, threading\n"
          "t = threading.Thread(target=lambda: print(decimal.Decimal(2).sqrt()))\n"
          "t.start(); t.join()\n"
          "print(re.findall('[1-3]+', json.dumps({n: n ** 9 for n in range(99)})))"]
BASH = ["bash", "-c", "f() { return $1; }; for i in {1..20}; do f $i || echo $(echo $? | cat);"
        "done; trap 'echo caught' USR1; kill -USR1 $$; (exit 4)"]


def same_when_patched(command, patterns, stdin="", **more):
    plain = run(command, stdin=stdin, check=False)
    assert plain.stdout
    assert preload(command, settings(patch=patterns, quiet=1, **more), stdin=stdin,
                   check=False) == plain


def report_text():
    return " ".join(phprof("report").stdout.split())


@pytest.mark.parametrize("clang", [False, True], ids=["gcc", "clang"])
@pytest.mark.parametrize("flags", [
    "-O0", "-O2", "-Os", "-O2 -fno-pie -no-pie",
    pytest.param("-O2 -fno-asynchronous-unwind-tables", marks=x86_only),
    "-O2 -fpatchable-function-entry=5", "-Os -fpatchable-function-entry=7,5",
    pytest.param("-Os -fcf-protection -fno-plt", marks=x86_only),
    pytest.param("-O2 -fcf-protection -fpatchable-function-entry=5", marks=x86_only)])
@pytest.mark.emulated
def test_compiled_entries(flags, clang):
    same_when_patched([build("patch_entries.c", *flags.split(), clang=clang)], "case_*")
    assert calls() == ENTRIES


@x86_only
@pytest.mark.parametrize("pattern", ["f[0-9]*", "f*[05]"], ids=["all", "some"])
@pytest.mark.parametrize("seed, alignments, flags", [
    (1, [1, 16, 16], []), (2, [16], ["-fno-pie", "-no-pie"]), (3, [1], [])])
def test_random_entries(seed, alignments, flags, pattern):
    Path("main.c").write_text(random_entries.MAIN)
    Path("functions.s").write_text(random_entries.assembly(seed, 3000, alignments))
    run(["gcc", "main.c", "functions.s", "-o", "random", *flags])
    same_when_patched(["./random"], pattern)
    found = listed("./random", f"{pattern}@random")
    patchable = [row["name"] for row in found if row["sources"]]
    assert len(patchable) > 0.6 * len(found) > 300
    assert calls() == dict.fromkeys(patchable, random_entries.CALLS)


@pytest.mark.emulated
def test_a_function_still_sees_its_own_caller():
    same_when_patched([build("patch_caller.c", "-rdynamic")], "*")
    found = rows()
    assert (found["caller_name"]["calls"], found["caller_name"]["timed_calls"]) == (2, 0)
    assert "caller_name in patch_caller was counted but not timed" in report_text()


REAL = {
    "js": lambda: (workload("js"), "js"),
    "json": lambda: (workload("json"), "json"),
    "rust": lambda: ([build("patch_words.rs")], "patch_words"),
    "sqlite3": lambda: (["sqlite3", ":memory:"], "libsqlite3"),
    "python3": lambda: (PYTHON, "python3*"),
    "bash": lambda: (BASH, "bash"),
    "libc under bash": lambda: (BASH, "libc"),
    "libc under python3": lambda: (PYTHON, "libc"),
}


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[skips.needs_libsqlite3] * (name == "sqlite3")) for name in REAL])
def test_every_function_of(name):
    command, module = REAL[name]()
    same_when_patched(command, f"*@{module}", stdin=WORKLOADS / "orders.sql")
    assert sum(calls().values()) > 1000
    functions = [row for row in listed(command[0], f"*@{module}")
                 if row["reason"] not in NOT_FUNCTIONS]
    patchable = [row for row in functions if "patch" in (row["sources"] or "")]
    assert len(patchable) >= 0.98 * len(functions) > 100


def test_go_is_left_alone():
    source = PROGRAMS / "patch_cgo.go"
    folder = cached("cgo", [["env", "CGO_ENABLED=1", "go", "build", "-o", "cgo", source]], [source])
    same_when_patched([folder / "cgo"], "*")
    assert "not patched: code of a runtime that walks its own stack" in report_text()
    phprof("run", folder / "cgo")
    assert report()["complete"], "Go exits without libc"


@pytest.mark.emulated
def test_plugins_are_patched_before_their_constructors_and_leave_nothing_behind():
    command = [build("patch_loader.c"), build("patch_plugin.c", "-shared", "-fPIC")]
    chosen = settings(patch="*,*@libpatch_plugin,malloc")
    once = preload([*command, 1], chosen).stdout
    assert once.split()[1] == "0", "a page is writable and executable"
    assert preload([*command, 50], chosen).stdout == once
    counts = calls()
    assert (counts["plugin_work"], counts["plugin_inner"]) == (50, 100)


def test_a_wildcard_alone_means_the_program():
    preload([build("patch_loader.c"), build("patch_plugin.c", "-shared", "-fPIC"), 1],
            settings(patch="*"))
    linked_in = {"__libc_csu_init": 1} if machine.GLIBC < (2, 34) else {}
    assert calls() == {"main": 1, **linked_in}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_names_come_from_a_matching_debug_file(build_id):
    shutil.copy(build("patch_entries.c", f"-Wl,--build-id={build_id}"), "app")
    run(["objcopy", "--only-keep-debug", "app", "app.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"])
    same_when_patched(["./app"], "case_*")
    assert calls() == ENTRIES
    shutil.copy(build("patch_entries.c", "-O0", f"-Wl,--build-id={build_id}"), "app.debug")
    assert "case_*" in preload(["./app"], settings(patch="case_*", quiet=1)).stderr


def test_excluded_functions_are_not_patched():
    same_when_patched([build("patch_entries.c")], "case_*", exclude="case_s*")
    assert set(calls()) == set(ENTRIES) - {"case_switch", "case_scaled"}


@pytest.mark.emulated
def test_aliases_count_once_under_the_name_that_matched():
    program = [build("patch_loader.c"), build("patch_plugin.c", "-shared", "-fPIC"), 1]
    preload(program, settings(patch="__libc_malloc"))
    by_alias = calls()["__libc_malloc"]
    preload(program, settings(patch="__libc_malloc,malloc"))
    assert calls() == {"malloc": by_alias}
    assert rows()["malloc"]["kind"] == "patch"


def test_a_refusal_is_reported_by_name():
    same_when_patched([build("patch_entries.c")], "_start,case_checked")
    assert ".cold" not in report_text()
    assert "_start in patch_entries was not patched: start-up code" in report_text()


def spoil(library):
    for version in ("3.0", "3.1", "3.2", "4.0", "4.1"):
        Path(library.replace("4.0", version)).write_text("not a library")


@pytest.mark.parametrize("library, chosen", [
    pytest.param("libZydis.so.4.0", {"patch": "main"}, marks=x86_only),
    (f"libunwind-{machine.NAME}.so.8", {"symbols": "dlopen", "stacks": 1})])
def test_a_library_that_cannot_be_loaded_is_named(library, chosen):
    spoil(library)
    program = [build("patch_loader.c"), build("patch_plugin.c", "-shared", "-fPIC"), 1]
    result = preload(program, settings(quiet=1, **chosen) | {"LD_LIBRARY_PATH": Path.cwd()})
    assert library.split(".")[0] in result.stderr


@x86_only
@pytest.mark.parametrize("chosen", [{}, {"by": "main"}, {"patch": "main"}], ids=str)
def test_the_report_says_that_nothing_could_be_patched(chosen):
    spoil("libZydis.so.4.0")
    preload([build("patch_entries.c")], settings(quiet=1, **chosen) | {"LD_LIBRARY_PATH": "."})
    assert "no function was patched" in report_text() and "in PHPROF_PATCH" not in report_text()


def test_code_that_other_threads_may_be_running_is_left_alone():
    unannounced = build("patch_plugin.c", "-shared", "-fPIC", "-nostartfiles", name="libbare.so")
    script = ("import ctypes, sys, threading\n"
              "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
              "for path in sys.argv[1:]: print(ctypes.CDLL(path).plugin_work(2))")
    same_when_patched([sys.executable, "-c", script, unannounced,
                       build("patch_plugin.c", "-shared", "-fPIC")], "plugin_work")
    assert calls() == {"plugin_work": 1}
    assert "plugin_work in libbare.so was not patched: other threads" in report_text()


def test_thunks_that_do_not_fit_below_a_program_go_above_it():
    program = build("distinct_functions.c", "-O0", "-g0", "-fno-pie", "-no-pie",
                    "-Wl,-Ttext-segment=0x110000")
    same_when_patched([program], "distinct_*")
    assert calls() == {f"distinct_{n}": 2 for n in range(10_000, 20_000)}


def test_a_system_that_forbids_writable_code_gets_a_note():
    # PR_SET_MDWE with PR_MDWE_REFUSE_EXEC_GAIN, which the program inherits.
    script = ("import ctypes, os, sys\n"
              "if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0): sys.exit(77)\n"
              "os.execv(sys.argv[1], sys.argv[1:])")
    command = [sys.executable, "-c", script, build("patch_entries.c")]
    if run(command, check=False).status == 77:
        pytest.skip("the kernel is older than 6.3")
    same_when_patched(command, "case_last")
    assert "case_last in patch_entries was not patched: the system forbids" in report_text()
    preload(command, settings(output="default"))
    assert "patched" not in str(report("default")["notes"])


def test_what_nobody_asked_to_patch_gets_no_note():
    command = [build("patch_caller.c")]
    for output, chosen in (("asked", {"patch": "*"}), ("default", {})):
        preload(command, settings(output=output, **chosen))
        assert calls(output)["main"] == 1
        assert ("in patch_caller was" in str(report(output)["notes"])) == bool(chosen)
