"""Calls are counted however a function was found, and booked to its module's real name."""
import os
import re
import shutil
import machine
import sys
from pathlib import Path

import pytest

from harness import (HOOKS, PROGRAMS, build, calls, ordinary_user, phprof, preload, report, run,
                     settings)

SHARED = ("-shared", "-fPIC", "-Wl,-z,lazy")


def library(value, *flags):
    return build("modules/pick.c", *SHARED, f"-DVALUE={value}", *flags, name=f"lib{value}.so")


def caller(*libraries):
    return build("modules/caller.c", *SHARED, "-Wl,--no-as-needed", *libraries)


def host(*libraries):
    return build("modules/host.c", "-Wl,--no-as-needed", *libraries)


def booked(name="pick"):
    return {row["module"]: row["calls"] for row in report()["functions"] if row["name"] == name}


def profile(command):
    """Times pick, and returns what the program printed, which is what it prints unprofiled."""
    output = preload(command, settings(symbols="pick")).stdout
    assert output == run(command).stdout
    return output


def test_calls_through_a_handle_are_counted_and_addresses_stay_equal():
    assert "same 1" in profile([host(), f"local:{library(1)}", "call:pick", "compare"])
    assert booked() == {"lib1.so": 10}
    assert "matched nothing" not in phprof("report").stdout


def test_calls_through_a_version_are_counted():
    versioned = library(1, "-Wl,--default-symver,-soname,lib1.so")
    profile([host(), f"local:{versioned}", "version:lib1.so"])
    assert booked() == {"lib1.so": 10}


def test_an_address_that_must_stay_is_noted():
    assert "same 1" in profile([host(), f"local:{library(1, '-DKEEPS')}", "call:pick", "compare"])
    assert "lib1.so takes the addresses" in phprof("report").stdout


def test_an_alias_that_was_looked_up_first_keeps_the_address():
    script = (f"from ctypes import *; one = CDLL('{library(1, '-DALIAS')}'); "
              "print(cast(one.other_name, c_void_p).value == cast(one.pick, c_void_p).value)")
    assert profile([sys.executable, "-c", script]) == "True\n"
    assert "pick was first looked up by another name" in phprof("report").stdout


def test_a_slot_without_a_version_gets_the_oldest():
    Path("versions").write_text("OLD { pick; };")
    source = PROGRAMS / "modules/pick.c"
    run(["gcc", *SHARED, "-DVALUE=3", "-DRETIRED", "-Wl,--version-script=versions", source, "-o",
         "old.so"])
    assert profile([host(), "global:./old.so", f"local:{caller()}", "call:by_slot"]) == "3" * 10
    assert booked() == {"old.so": 10}


def test_calls_from_ctypes_are_counted():
    script = f"import ctypes; one = ctypes.CDLL('{library(1)}'); [one.pick() for _ in range(7)]"
    profile([sys.executable, "-c", script])
    assert booked() == {"lib1.so": 7}


@pytest.mark.parametrize("entry", ["by_slot", "by_default"])
@pytest.mark.parametrize("earlier, opening, winner", [
    ("linked", "local", 1), ("linked", "deep", 2), ("local", "local", 2), ("global", "local", 1),
    ("global", "deep", 2)])
def test_a_plugin_s_calls_are_booked_where_they_arrive(earlier, opening, winner, entry):
    first = [host(library(1))] if earlier == "linked" else [host(), f"{earlier}:{library(1)}"]
    output = profile([*first, f"{opening}:{caller(library(2))}", f"call:{entry}"])
    assert output == str(winner) * 10 and booked() == {f"lib{winner}.so": 10}


def test_a_dependency_that_was_loaded_before_comes_before_an_unrelated_plugin():
    profile([host(), f"local:{library(1)}", f"local:{library(2)}", f"local:{caller(library(2))}",
             "call:by_slot"])
    assert booked() == {"lib2.so": 10}


@pytest.mark.parametrize("own", [[], [2]])
@pytest.mark.parametrize("pattern, expected", [("pick", {"lib1.so": 10}), ("pick@lib2", {}),
                                               ("pick@lib1", {"lib1.so": 10})])
def test_a_later_global_library_gets_the_slots_that_are_not_bound_yet(own, pattern, expected):
    plugin = f"local:{caller(*map(library, own))}"
    command = [host(), plugin, f"local:{library(2)}", f"global:{library(1)}", plugin,
               "call:by_slot"]
    assert preload(command, settings(symbols=pattern)).stdout == "1" * 10
    assert booked() == expected


def test_a_slot_that_is_bound_stays_with_its_library():
    plugin = f"local:{caller(PROGRAMS / 'modules/pick.c', '-DVALUE=2')}"
    profile([host(), plugin, "call:by_slot", f"global:{library(1)}", plugin, "call:by_slot"])
    assert booked() == {"libcaller.so": 20}


def test_a_library_s_lookup_of_the_next_is_counted():
    profile([host(caller(), library(1)), f"local:{caller()}", "call:by_next"])
    assert booked() == {"lib1.so": 10}


def test_a_plugin_s_lookup_of_the_next_is_noted():
    profile([host(), f"local:{caller(library(2))}", "call:by_next"])
    assert "libcaller.so looks up pick in its own scope" in phprof("report").stdout


@pytest.mark.parametrize("source", ["symbols", "patch", "hooks"])
@pytest.mark.parametrize("steps, name", [
    (["local:./link.so"], "real.so"), (["deleted:real.so"], "real.so"),
    (["memfd:real.so"], "copy.so"), (["local:./real.so", "chdir:/"], "real.so")])
def test_a_library_has_its_file_s_name(steps, name, source):
    shutil.copy(library(1, *[HOOKS] * (source == "hooks")), "real.so")
    os.symlink("real.so", "link.so")
    chosen = {} if source == "hooks" else {source: f"pick@{name}"}
    preload([host(), *steps, "call:pick"], settings(**chosen))
    assert booked() == {name: 10}


def test_a_deleted_library_is_read_without_privileges(public_folder):
    shutil.copy(library(1), "real.so")
    run(["./phprof", "run", "-p", "pick", shutil.copy(host(), "."), "deleted:real.so", "call:pick"],
        **ordinary_user())
    assert booked() == {"real.so": 10}


@pytest.mark.parametrize("way", ["deleted", "replaced", "memfd", "loader"])
def test_a_program_has_its_file_s_name(way):
    shutil.copy(build("modules/host.c", "-Wl,--build-id=none"), "app")
    fd = os.memfd_create("app") if way == "memfd" else os.open("app", os.O_RDONLY)
    command = [f"/proc/self/fd/{fd}"]
    if way == "memfd":
        os.write(fd, Path("app").read_bytes())
    if way == "loader":
        loader = re.search(r"interpreter: (.*)]", run(["readelf", "-l", "app"]).stdout)[1]
        command = [loader, *["--argv0", "other"] * (machine.GLIBC >= (2, 33)), "./app"]
    else:
        os.unlink("app")
    if way == "replaced":
        shutil.copy(build("modules/host.c", "-O0", "-Wl,--build-id=none"), "app")
    preload([*command, f"local:{library(1)}", "call:pick"], settings(patch="call@app"),
            pass_fds=[fd])
    os.close(fd)
    assert booked("call") == {"app": 1} and sum(calls().values()) == 1
