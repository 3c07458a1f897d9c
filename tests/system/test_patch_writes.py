"""The library writes only to bytes that it knows are code, and that no other thread is running."""
import shutil
import skips
import sys
from collections import Counter
from pathlib import Path

import pytest

import machine
from code_oracle import Oracle
from harness import LIBRARY, build, calls, phprof, preload, run, settings

x86_only = pytest.mark.skipif(machine.NAME != "x86_64", reason="particular to x86-64")
CRYPTO = "libcrypto.so.3" if machine.version_of("openssl") >= (3, 0) else "libcrypto.so.1.1"
THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()"


def report_text():
    return " ".join(phprof("report").stdout.split())


def real_path(name):
    return Path(shutil.which(name) or run(["gcc", f"-print-file-name={name}"]).stdout.strip())


def changed_bytes(path):
    """The addresses in a program or library that differ from the file once all is patched."""
    path, is_library = path.resolve(), ".so" in path.name
    preloads = [LIBRARY, *[path] * is_library, build("patch_changes.c", "-shared", "-fPIC")]
    lines = run(["true" if is_library else path], settings(patch="*@*", quiet=1)
                | {"LD_PRELOAD": " ".join(map(str, preloads))}).stdout.splitlines()
    return [int(line.split()[-1], 16) for line in lines if line.startswith(f"{path} ")]


@x86_only
@pytest.mark.parametrize("name", ["libc.so.6", CRYPTO, "libgmp.so.10", "bash"])
def test_only_entries_padding_and_branches_change_in(name):
    oracle = Oracle(real_path(name))
    kinds = {address: oracle.kind_of(address) for address in changed_bytes(real_path(name))}
    assert [hex(address) for address, kind in kinds.items() if not kind] == []
    assert Counter(kinds.values())["entry"] > 1000


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
@pytest.mark.emulated
def test_data_among_code_stays_as_it_is(flags):
    program = build("patch_data.c", *flags)
    assert preload([program], settings(patch="*", quiet=1)) == run([program])
    assert calls()["print_bytes"] == 5
    assert ("table_as_function in patch_data was not patched: no unwind information, and it may be "
            "data") in report_text()


def symbolic_library(*flags):
    return build("patch_symbolic.c", "-shared", "-fPIC", "-DLIBRARY", "-Wl,-Bsymbolic", *flags)


def slot_user(*flags):
    return build("patch_symbolic.c", "-shared", "-fPIC", "-fno-plt", symbolic_library(), *flags,
                 name="libuser.so")


def call_slot_user(library, before="", after="", **more):
    command = [sys.executable, "-c", f"import ctypes, threading\n{before}\n"
               f"plugin = ctypes.CDLL('{library}')\n{after}\nplugin.use_slot()"]
    assert preload(command, settings(symbols="kept", quiet=1, **more)) == run(command)


@x86_only
@pytest.mark.parametrize("flags", [[], ["-fplt"]], ids=["direct", "plt.got"])
@skips.needs_zydis
def test_calls_through_a_kept_slot_are_counted(flags):
    call_slot_user(slot_user(*flags), THREAD)
    assert calls() == {"kept": 10}
    assert "direct calls" not in report_text()


@x86_only
def test_a_call_through_a_kept_slot_is_counted_where_a_patch_has_moved_it():
    call_slot_user(slot_user(), patch="pass_on")
    assert calls() == {"kept": 10, "pass_on": 5}


@x86_only
@skips.needs_zydis
def test_data_that_reads_as_a_call_through_a_slot_stays():
    call_slot_user(slot_user("-DWITH_DATA"))
    assert calls() == {"kept": 10}
    assert "some direct calls from libuser.so are not counted: they may be data" in report_text()


@x86_only
@pytest.mark.parametrize("flag", ["-nostartfiles", "-Wl,-init,own_init"])
@skips.needs_zydis
def test_a_module_that_is_found_late_is_changed_only_without_threads(flag):
    call_slot_user(slot_user(flag))
    assert calls() == {"kept": 10}
    call_slot_user(slot_user(flag), THREAD)
    assert calls() == {}
    assert "from libuser.so are not counted: other threads may be running it" in report_text()


@pytest.mark.parametrize("next_step", ["", "import _decimal"], ids=["dlsym", "dlopen"])
def test_a_plugin_with_its_own_init_is_not_patched_beside_threads(next_step):
    call_slot_user(slot_user("-Wl,-init,own_init"), THREAD, next_step, patch="use_slot")
    assert "use_slot in libuser.so was not patched: other threads" in report_text()
