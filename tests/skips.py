"""The only tests that may be skipped under CI. Any other skip is a failure there."""
import os
import platform
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import machine

ON_X86 = machine.NAME == "x86_64"
NOT_ROOT = os.geteuid() != 0
# The versions that have all that the tests ask of these. Debian 11's are older.
ENOUGH = {"binutils": (2, 40), "clang": (14, 0), "dwz": (0, 14), "g++": (11, 0), "go": (1, 18),
          "rustc": (1, 59)}

needs_zydis = pytest.mark.skipif(machine.lacks_zydis(), reason="needs Zydis")
needs_libsqlite3 = pytest.mark.skipif(machine.sqlite_is_static(),
                                      reason="needs a sqlite3 that uses libsqlite3")


def is_old(tool):
    return () < machine.version_of(tool) < ENOUGH[tool]


def needs_newer(tool):
    return pytest.mark.skipif(is_old(tool), reason=f"needs a newer {tool}")


def cpu_lacks(feature):
    if machine.CROSS_BUILD:
        return os.environ.get("TEST_CPU") == "plain"
    return feature not in Path("/proc/cpuinfo").read_text().split()


def kernel_is_before(*version):
    return machine.version_in(platform.release()) < version


def counter_is_distrusted():
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    return not source.exists() or source.read_text().strip() not in ("tsc", "arch_sys_counter")


def perf_events_are_refused(by_user=False):
    level = Path("/proc/sys/kernel/perf_event_paranoid")
    return bool(machine.CROSS_BUILD or not level.exists()
                or "Seccomp:\t2" in Path("/proc/self/status").read_text()
                or (int(level.read_text()) > 2 and (by_user or NOT_ROOT)))


# A glob for "TEST: REASON", and whether this machine gives cause for that.
ALLOWED = [
    # The processor.
    ("*: needs aarch64", ON_X86),
    ("*: particular to x86-64", not ON_X86),
    ("*: reads x86 assembly", not ON_X86),
    ("*test_host?clock_forbidden-*", not ON_X86),
    ("*test_host?abi_avx-*", cpu_lacks("avx")),
    ("*test_host?abi_avx512-*", cpu_lacks("avx512f")),
    ("*test_host?aarch64_sve-*", cpu_lacks("sve")),
    ("*test_host?aarch64_landing_pads-*", cpu_lacks("bti")),
    # What qemu-user cannot do, and what only it can.
    ("*: under qemu-user: *", machine.CROSS_BUILD),
    ("*: the memory would be qemu's", machine.CROSS_BUILD),
    ("*test_host?seccomp_*", machine.CROSS_BUILD),
    ("*: uses qemu's server for gdb", not machine.CROSS_BUILD),
    # The kernel.
    ("*: the kernel is older than 6.3", kernel_is_before(6, 3)),
    ("*: this kernel cannot forbid new code", kernel_is_before(6, 3) or machine.CROSS_BUILD),
    ("*: the library does not trust this machine's counter", counter_is_distrusted()),
    ("*: needs perf events", perf_events_are_refused()),
    ("*: needs perf events as an ordinary user", perf_events_are_refused(by_user=True)),
    # The distribution.
    ("*: needs a newer glibc", machine.GLIBC < (2, 34)),
    *((f"*: needs a newer {tool}", is_old(tool)) for tool in ENOUGH),
    ("*: needs a sqlite3 that uses libsqlite3", machine.sqlite_is_static()),
    ("*: needs Firefox", not (shutil.which("firefox-esr") or shutil.which("firefox"))),
    ("*test_host?thread_cancel_late-*", machine.GLIBC >= (2, 41)),
    ("*: needs Zydis", machine.lacks_zydis()),
    # The user.
    ("*: needs root", NOT_ROOT),
    ("*: needs a mount namespace", NOT_ROOT),
    ("*: needs to mount", NOT_ROOT or not ON_X86),
    ("*test_host?chroot_jail-*", NOT_ROOT),
    ("*test_host?drop_privileges-*", NOT_ROOT),
]


def is_allowed(test, reason):
    return any(applies and fnmatchcase(f"{test}: {reason}", glob) for glob, applies in ALLOWED)
