"""The machine that test programs are built for: this one, or aarch64 under qemu-user.

TEST_AARCH64 names the folder of a cross-build, and TEST_CPU one of CPUS.
TEST_DIST names the folder in which `make dist` worked; programs then use its old glibc.
"""
import functools
import os
import platform
import re
import subprocess
from pathlib import Path


def version_in(text):
    """The first in the text, or (), which is older than any."""
    found = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


# What qemu emulates, and how programs are built for it. The first has no SVE, signing or BTI.
CPUS = {"plain": ("neoverse-n1", []),
        "protected": ("max,pauth-impdef=on,sve-default-vector-length=32",
                      ["-mbranch-protection=standard"])}
EM_AARCH64 = 183

CROSS_BUILD = Path(os.environ["TEST_AARCH64"]) if "TEST_AARCH64" in os.environ else None
DIST = Path(os.environ["TEST_DIST"]) if "TEST_DIST" in os.environ else None
NAME = "aarch64" if CROSS_BUILD else platform.machine()
GLIBC = (2, 28) if DIST else version_in(platform.libc_ver()[1])
_CPU, _FLAGS = CPUS[os.environ.get("TEST_CPU", "protected")]
_LIBC_PARTS = ["-Wl,--push-state,--no-as-needed,-ldl,-lrt,-lpthread,--pop-state"]
SYSTEM_CPU = _CPU.partition(",sve-default")[0]  # only qemu-user has that option


@functools.cache
def lacks_zydis():
    missing = Path(__file__).resolve().parent.parent / "tools/packages/missing"
    return NAME == "x86_64" and bool(subprocess.check_output([missing, "patching"]))


@functools.cache
def version_of(tool):
    others = {"binutils": "ld --version", "go": "go version", "openssl": "openssl version"}
    return version_in(subprocess.getoutput(others.get(tool, f"{tool} --version")))


@functools.cache
def sqlite_is_static():
    """As in Debian 11, whose sqlite3 is stripped too, so that nothing in it has a name."""
    libraries = subprocess.getoutput("ldd $(command -v sqlite3)")
    return "libc.so" in libraries and "libsqlite3" not in libraries


def _old_glibc():
    """The C++ runtime, too, must be one that was built for it."""
    glibc, others = DIST / "sysroot/lib64", DIST / "packages/lib"
    return [f"--sysroot={glibc.parent}", f"-B{glibc.parent}/usr/lib64", f"-L{glibc}",
            f"-L{glibc.parent}/usr/lib64", f"-L{others}", "-idirafter/usr/include",
            f"-Wl,--dynamic-linker={glibc}/ld-2.28.so,-rpath={glibc}:{others},--disable-new-dtags",
            f"-Wl,-rpath-link={others}"]


def compiler(name):
    """The first words of a command that compiles as gcc, g++, clang or clang++ does."""
    if not CROSS_BUILD:
        return [name, *(_old_glibc() if DIST else []), *_LIBC_PARTS * (GLIBC < (2, 34))]
    start = ([name, "--target=aarch64-linux-gnu", "--gcc-toolchain=/usr"] if "clang" in name else
             [f"aarch64-linux-gnu-{name}", f"-B{CROSS_BUILD}/linkers"])
    return [*start, f"--sysroot={CROSS_BUILD}/root", *_FLAGS]


def _is_aarch64(program):
    if not os.path.isfile(program):
        return False
    with open(program, "rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and int.from_bytes(header[18:], "little") == EM_AARCH64


def launch(command, env):
    """The command and environment that run a program, through qemu if it needs that."""
    if not CROSS_BUILD or not _is_aarch64(command[0]):
        return command, env
    for_loader = {name: value for name, value in env.items() if name.startswith("LD_")}
    options = [word for name, value in for_loader.items() for word in ("-E", f"{name}={value}")]
    own = {name: value for name, value in env.items() if name not in for_loader}
    # LeakSanitizer needs ptrace, which qemu-user lacks.
    return (["qemu-aarch64", "-cpu", _CPU, "-L", f"{CROSS_BUILD}/root", *options, *command],
            own | {"ASAN_OPTIONS": "detect_leaks=0"})
