"""The library writes only to bytes that it knows are code, and that no other thread is running."""
import shutil
from collections import Counter
from pathlib import Path

import pytest

import machine
from code_oracle import Oracle
from harness import LIBRARY, build, calls, phprof, preload, run, settings

x86_only = pytest.mark.skipif(machine.NAME != "x86_64", reason="particular to x86-64")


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
@pytest.mark.parametrize("name", ["libc.so.6", "libcrypto.so.3", "libgmp.so.10", "bash"])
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
    assert "table_as_function in patch_data was not patched: it may be data" in report_text()


def report_text():
    return " ".join(phprof("report").stdout.split())
