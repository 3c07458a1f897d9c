"""phprof list says which sources can time each function."""
import csv
import shutil
from pathlib import Path

import pytest

import skips
from harness import HOOKS, build, listed, phprof, run


def sources(*arguments):
    return {row["name"]: (row["sources"] or "").split() for row in listed(*arguments)}


def test_without_a_pattern_it_shows_own_and_imported_functions():
    found = sources(build("patch_entries.c"))
    assert found["case_last"] == ["patch"]
    assert found["printf"] == ["symbol", "patch"]
    assert found["_start"] == []
    assert "qsort" not in found


@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-fno-pie", "-no-pie"]])
@pytest.mark.emulated
def test_hooks_are_found_in_the_functions_that_have_them(flags):
    found = sources(build("patch_entries.c", HOOKS, *flags,
                          "-finstrument-functions-exclude-function-list=case_last"), "case_*")
    assert found["case_scaled"] == ["hook", "patch"]
    assert found["case_last"] == ["patch"]


@skips.needs_libsqlite3
def test_a_pattern_reaches_the_libraries_of_a_program_in_path():
    [row] = listed("sqlite3", "sqlite3_step")
    assert (row["module"], row["sources"]) == ("libsqlite3.so.0", "symbol patch")


@pytest.mark.emulated
def test_a_library_can_be_listed():
    found = sources(build("patch_plugin.c", "-shared", "-fPIC"), "plugin_*")
    assert (found["plugin_work"], found["plugin_inner"]) == (["symbol", "patch"], ["patch"])


def test_formats_agree():
    program = build("patch_entries.c")
    table = list(csv.DictReader(phprof("list", "--format", "csv", program).stdout.splitlines()))
    assert [row["name"] for row in table] == [row["name"] for row in listed(program)]
    assert "start-up code of the C runtime" in phprof("list", program, "_start").stdout


def test_the_program_is_not_run():
    Path("app.c").write_text('#include <stdio.h>\nint main(void) {}\n'
                             '__attribute__((constructor)) void early(void) { fopen("ran", "w"); }')
    run(["gcc", "app.c", "-o", "app"])
    assert "early" in sources("./app")
    assert not Path("ran").exists()


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
@pytest.mark.emulated
def test_nothing_in_a_static_program_can_be_timed(flag):
    program = build("patch_entries.c", flag)
    assert "statically linked" in phprof("list", program, "main").stderr
    assert sources(program, "main") == {"main": []}


def test_missing_things_are_named():
    shutil.copy(build("patch_plugin.c", "-shared", "-fPIC"), "libgone.so")
    Path("app.c").write_text("int plugin_work(int); int main(void) { return plugin_work(1); }")
    run(["gcc", "app.c", "-o", "app", "-L.", "-lgone"])
    Path("libgone.so").unlink()
    complaints = phprof("list", "./app", "main,no_such_name").stderr
    assert "libgone.so, which was not found" in complaints and "no_such_name" in complaints


@pytest.mark.parametrize("name", ["./script", "./absent", "absent", "./"])
def test_other_files_are_refused(name):
    Path("script").write_text("#!/bin/sh\n" + "echo\n" * 40)
    result = phprof("list", name, check=False)
    assert result.status == 2 and name in result.stderr


def test_one_long_name_does_not_widen_every_line():
    name = "f" * 3000
    Path("long.c").write_text(f"void {name}(void) {{}}\nint main(void) {{}}\n")
    run(["gcc", "long.c", "-o", "long"])
    long_lines = [line for line in phprof("list", "./long").stdout.splitlines() if len(line) > 400]
    assert [line.split()[0] for line in long_lines] == [name]
