"""Where identical functions share one copy of their code, the row says whose calls it has."""
import shutil

import pytest

from harness import HOOKS, build, calls, phprof, preload, rows, run, settings

ICF = ["-ffunction-sections", "-fno-ipa-icf", "-fuse-ld=lld", "-Wl,--icf=all"]


def twins():
    return {name: row["twins"] for name, row in rows().items() if row["twins"]}


def library(*flags):
    return build("twins.cpp", "-shared", "-fPIC", "-DLIBRARY", *flags, "-Wl,-Bsymbolic")


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_a_patched_function_names_its_twins(linker):
    preload([build("twins.cpp", *ICF, f"-fuse-ld={linker}")], settings(patch="rare"))
    assert (calls(), twins()) == ({"rare": 101}, {"rare": "often"})
    assert "rare also counts any calls of often" in " ".join(phprof("report").stdout.split())
    assert calls("--function", "oft*") == {"rare": 101}


def test_only_what_the_compiler_folded_has_twins():
    preload([build("twins.cpp", "-DVERSIONED")], settings(patch="*,*@libc"))
    assert calls()["named"] == calls()["Counter::Counter(int)"] == 1
    assert twins() == {"local_one(int)": "local_other(int)"}


@pytest.mark.parametrize("stripped", [False, True])
def test_hooks_name_twins(stripped):
    shutil.copy(build("twins.cpp", HOOKS, *ICF), "app")
    if stripped:
        run(["objcopy", "--only-keep-debug", "app", "app.debug"])
        run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"])
    preload(["./app"])
    assert twins() == {"rare": "often", "local_one(int)": "local_other(int)",
                       "Counter::up(int)": "Counter::onward(int)"}
    assert calls("--function", "Counter::onward(int)") == {"Counter::up(int)": 101}


def test_symbols_tell_twins_apart_by_their_slots():
    preload([build("twins.cpp", "-DPROGRAM", library(*ICF))], settings(symbols="rare,often"))
    assert (calls(), twins()) == ({"rare": 1, "often": 100}, {})


def test_symbols_that_share_an_address_name_their_twins():
    preload([build("twins.cpp", "-DPROGRAM", "-fno-plt", library(*ICF))],
            settings(symbols="rare,often,named"))
    assert twins() in ({"rare": "often"}, {"often": "rare"})
    for name in ("rare", "often"):
        assert sum(calls("--function", name).values()) == 101
