"""What the library promises about itself, and about programs that restrict it."""
import os
import re

import pytest

import machine
from harness import BUILD, HOOKS, LIBRARY, build, calls, phprof, preload, run, settings


def test_it_needs_only_glibc_and_exports_only_its_own_names():
    needed = re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", LIBRARY]).stdout)
    parts = ["libdl.so.2", "libpthread.so.0"] * (machine.GLIBC < (2, 34))
    assert [name for name in needed if not name.startswith("ld-")] == [*parts, "libc.so.6"]
    exported = run(["nm", "-D", "--defined-only", LIBRARY]).stdout.split()[2::3]
    assert {name for name in exported if not name.startswith("phprof_")} == {
        "__cyg_profile_func_enter", "__cyg_profile_func_exit", "__gmon_start__"}


def disassembled():
    """Each function's instructions, by its address, and the addresses by name."""
    text = run(["objdump", "-d", "--no-show-raw-insn", LIBRARY]).stdout
    parts = re.split(r"^0*(\w+) <(\S+)>:$", text, flags=re.M)[1:]
    return dict(zip(parts[::3], parts[2::3])), list(zip(parts[1::3], parts[::3]))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="reads x86 assembly")
def test_what_runs_outside_the_guard_leaves_vector_registers_alone():
    code, names = disassembled()
    name_at = {address: name for name, address in names}
    # The guard's jobs are reached only through pointers, and so are not followed.
    reached = [address for name, address in names if re.fullmatch(
        r"timed_(entry|exit)|hook_(enter|exit)|__cyg_profile_func_\w+|thread_(jumps|throws)", name)]
    for address in reached:
        targets = re.findall(r"\t(?:callq?|j\w+) +(\w+) <[^+>]+>", code[address])
        reached += [target for target in dict.fromkeys(targets) if target not in reached]
    found = {name_at[address] for address in reached}
    assert {"map_get", "recorder_has_tables", "guarded", "modules_refresh"} <= found
    assert [name_at[address] for address in reached if name_at[address] != "call_on_stack"
            and re.search(r"%[xyz]?mm\d|%st", code[address])] == []
    # These few of libc's use no vector register either, in the ways that they are called.
    assert {name.removesuffix("@plt") for name in found if "@" in name} <= {
        "pthread_setcancelstate", "pthread_setcanceltype", "__sigsetjmp", "_setjmp",
        "__pthread_unregister_cancel", "__pthread_unwind_next", "dl_iterate_phdr"}


# The loader's functions make system calls only to load a library, or where dlopen just has.
WITHOUT_SYSTEM_CALLS = re.compile(
    r"(__(isoc23_)?)?(mem|str|v?sn?printf|ctype_|stack_chk|(sig)?setjmp)\w*|"
    r"__errno_location|__assert_fail|"
    r"_*(cxa_|pthread_|ITM_|gmon|register_atfork|dl|longjmp|setjmp|r_debug|libc_single)\w*|"
    r"_*(environ|progname_full|program_invocation_name|(new|use)locale|fnmatch|bcmp|bsearch)|"
    r"sig(add|del|empty|fill)set|sigismember|sigabbrev_np|get(auxval|env|pagesize)|"
    r"_?sys_(errlist|nerr|sigabbrev)|clock_gettime|time|fputs|fileno|fcloseall|"
    r"gnu_get_libc_version")
CANCELLATION_POINTS = set(
    "accept close connect creat fallocate fdatasync fsync msync nanosleep clock_nanosleep open "
    "openat pause poll ppoll pread pwrite read readv recv recvmsg select send sendmsg sigsuspend "
    "sigtimedwait sigwaitinfo sleep usleep wait wait4 waitid waitpid write writev".split())


def test_every_system_call_through_libc_passes_the_gate():
    objects = list((BUILD / "library").rglob("*.o"))
    gated = re.findall(r"__real_(\w+)", run(["nm", *objects]).stdout)
    imported = re.findall(r"\w (\w+)", run(["nm", "-Du", LIBRARY]).stdout)
    assert "mmap" in gated and "memcpy" in imported
    assert not CANCELLATION_POINTS & set(imported)
    assert [name for name in imported
            if name not in gated and not WITHOUT_SYSTEM_CALLS.fullmatch(name)] == []


def test_a_recording_can_stop_and_leave_no_trace_and_start_again():
    run([build("restarted.c", BUILD / "recordings.so", f"-Wl,-rpath,{BUILD}", "-Wl,-z,lazy")])
    first, second = calls("first"), calls("second")
    assert (first["work"], first["getppid"], first["getpgrp"]) == (10, 10, 0)
    assert (second["work"], second["getppid"], second["getpgrp"]) == (0, 0, 30)


@pytest.mark.parametrize("flags, chosen", [([HOOKS], {}), ([], {"patch": "descend"})])
def test_a_filter_that_allows_almost_nothing_costs_no_call(flags, chosen):
    assert preload([build("sandboxed.c", *flags)], settings(**chosen)).stdout == "done\n"
    assert calls()["descend"] == 5000


def test_strict_seccomp_stops_the_recording_and_not_the_program():
    assert preload([build("sandboxed.c", HOOKS), "strict"]).stdout == "done\n"
    assert "forbade itself to read the clock" in phprof("report").stdout
