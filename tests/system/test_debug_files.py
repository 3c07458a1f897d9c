"""Names and lines are found however they are shipped, or the report says why not."""
import glob
import os
import shutil

import pytest

import skips
from harness import HOOKS, PROGRAMS, build, calls, listed, phprof, preload, report, run, settings

COMPILE = f"gcc -O2 -g {PROGRAMS / 'inlined_malloc.c'} -o app"
SPLIT_OFF = ("objcopy --only-keep-debug app app.debug && strip app && "
             "objcopy --add-gnu-debuglink=app.debug app")
DWZ = f"{COMPILE} && cp app twin && dwz -m common -M $PWD/common app twin"


def record(script):
    run(["sh", "-c", script])
    preload(["./app"], settings(symbols="malloc"))


def callers():
    return {(row["caller"], row["line"]) for row in report("--view", "callers")["callers"]}


@pytest.mark.parametrize("script", [
    f"{COMPILE} -gdwarf-4", f"{COMPILE} -gdwarf-5", f"{COMPILE} -flto", f"{COMPILE} -gz=zlib",
    f"{COMPILE} -gz=zlib-gnu", f"{COMPILE} -gsplit-dwarf", f"{COMPILE} -gsplit-dwarf -gdwarf-4",
    COMPILE.replace("gcc", "clang") + " -gsplit-dwarf", f"{COMPILE} -DNESTED",
    f"{COMPILE} && {SPLIT_OFF}", f"{COMPILE} -Wl,--build-id=none && {SPLIT_OFF}",
    f"{COMPILE} -gsplit-dwarf && {SPLIT_OFF}", DWZ, f"{DWZ} && {SPLIT_OFF}",
], ids=lambda script: script.replace(str(PROGRAMS), ""))
def test_an_inlined_call_has_its_own_name_and_line(script):
    record(script)
    assert callers() == {("helper", 5)}
    assert "Note" not in phprof("report", "--view", "callers").stdout


@pytest.mark.parametrize("script, reason", [
    (f"{COMPILE} -gsplit-dwarf -gdwarf-4 && dwp -e app && rm *.dwo", ".dwp"),
    pytest.param(f"{COMPILE} && objcopy --compress-debug-sections=zstd app", "zstd",
                 marks=skips.needs_newer("binutils")),
    pytest.param(DWZ.replace("dwz", "dwz -5"), "dwz", marks=skips.needs_newer("dwz")),
], ids=["dwp", "zstd", "sup"])
def test_what_an_old_elfutils_cannot_read_is_noted(script, reason):
    record(script)
    assert callers() == {("helper", 5)} or reason in phprof("report", "--view", "callers").stdout


@pytest.mark.parametrize("script, lost, reason", [
    (f"{COMPILE} -gsplit-dwarf", "*.dwo", ".dwo file is missing"),
    (DWZ, "common", "that dwz split off"),
    (f"{COMPILE} && {SPLIT_OFF}", "app.debug", "debug file was not found"),
    (COMPILE, "app", "no longer at its path"),
], ids=["dwo", "dwz", "debug", "program"])
def test_a_missing_file_is_noted(script, lost, reason):
    record(script)
    os.unlink(*glob.glob(lost))
    assert reason in " ".join(phprof("report", "--view", "callers").stdout.split())


def pack(name):
    """Strips a file, and leaves the symbols of its local functions in .gnu_debugdata."""
    run(["sh", "-ec", f"nm {name} | sed -n 's/.* t //p' > kept; "
         f"objcopy --only-keep-debug {name} all; objcopy -S --keep-symbols=kept all few; "
         f"xz few; strip {name}; objcopy --add-section .gnu_debugdata=few.xz {name}"])


@pytest.mark.parametrize("flags, chosen", [([], {"patch": "outer,main"}), ([HOOKS], {})])
def test_packed_symbols_add_to_the_exported_ones(flags, chosen):
    run([*COMPILE.split(), "-O0", "-rdynamic", *flags])
    pack("app")
    preload(["./app"], settings(**chosen))
    assert calls()["outer"] == calls()["main"] == 1
    assert {"outer", "main"} <= {row["name"] for row in listed("./app")}


def test_a_plugin_s_packed_symbols_are_read_and_only_they_load_liblzma():
    run(["gcc", "-shared", "-fPIC", PROGRAMS / "modules/caller.c", PROGRAMS / "modules/pick.c",
         "-DVALUE=1", "-o", "plugin.so"])
    run(["gcc", PROGRAMS / "modules/host.c", "-o", "host", "-ldl"])
    command = ["./host", "local:./plugin.so", "call:by_default"]
    chosen = settings(patch="by_lookup@plugin") | {"LD_DEBUG": "files"}
    assert "liblzma" not in preload(command, chosen).stderr
    shutil.rmtree("phprof.out")
    pack("plugin.so")
    assert "liblzma" in preload(command, chosen).stderr
    assert calls() == {"by_lookup": 10}


def test_a_stripped_overview_says_how_to_get_names_and_that_works():
    shutil.copy(build("sampled.c"), "app")
    run(["sh", "-c", f"{SPLIT_OFF} && mv app.debug absent"])
    summary = phprof("run", "./app", "shares").stderr
    assert ("debug symbols" in summary) == report()["sampler"]
    os.rename("absent", "app.debug")
    text = phprof("report").stdout
    assert "debug symbols" not in text and (" leaf\n" in text) == report()["sampler"]
