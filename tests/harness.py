"""Builds test programs, runs them under phprof and reads the report.

TEST_BUILD names the folder that holds libphprof.so and phprof (default: build).
"""
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import machine

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TEST_BUILD", "build")
LIBRARY, PHPROF = (machine.CROSS_BUILD or BUILD) / "libphprof.so", BUILD / "phprof"
if machine.DIST:
    [_TREE] = machine.DIST.glob("phprof-*")
    LIBRARY, PHPROF = _TREE / "lib/libphprof.so", _TREE / "bin/phprof"
PROGRAMS, WORKLOADS = ROOT / "tests/programs", ROOT / "tests/workloads"
DUKTAPE = Path("/usr/share/duktape")
HOOKS = "-finstrument-functions"
TIMEOUT = 60
# Settings of the profiler, of the make that runs the tests, and of its terminal.
NOT_INHERITED = ("PHPROF_", "LD_PRELOAD", "MAKE", "MFLAGS", "BUILD", "CC", "CFLAGS", "COLUMNS",
                 "LINES", "NO_COLOR")


@dataclass
class Result:
    """How a command ended; `status` is negative for a signal."""
    status: int
    stdout: str
    stderr: str
    seconds: float = field(default=0, compare=False, repr=False)


def environment(extra=None):
    """The caller's environment without what would change a result, plus `extra`."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith(NOT_INHERITED)}
    return clean | {name: str(value) for name, value in (extra or {}).items()}


def settings(**values):
    """settings(symbols="f*", quiet=1) gives the PHPROF_* variables of those names."""
    return {f"PHPROF_{name.upper()}": str(value) for name, value in values.items()}


@contextlib.contextmanager
def started(command, env=None, **options):
    """Yields a running Popen, and kills its process group if it is still running afterwards."""
    options.setdefault("stdin", subprocess.DEVNULL)
    words, variables = machine.launch([str(word) for word in command], environment(env))
    start = time.perf_counter()
    with subprocess.Popen(words, env=variables, start_new_session=True, **options) as child:
        child.started_at = start
        try:
            yield child
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def skip_if_zydis_was_missed(stderr):
    if "built without Zydis" in stderr and machine.lacks_zydis():
        raise unittest.SkipTest("needs Zydis")


def run(command, env=None, stdin="", timeout=TIMEOUT, check=True, **options):
    """Runs a command to its end. `stdin` is text or a Path; `options` go to Popen."""
    # Files, not pipes: a stray child could hold a pipe open.
    with (tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as stdout,
          tempfile.TemporaryFile() as stderr):
        source.write(stdin.read_bytes() if isinstance(stdin, Path) else stdin.encode())
        source.seek(0)
        with started(command, env, stdin=source, stdout=stdout, stderr=stderr, **options) as child:
            status = child.wait(timeout)
            seconds = time.perf_counter() - child.started_at
        result = Result(status, _text(stdout), _text(stderr), seconds)
    skip_if_zydis_was_missed(result.stderr)
    if check and status:
        raise AssertionError(f"{' '.join(map(str, command))} ended with {status}\n{result.stderr}")
    return result


def _text(file):
    file.seek(0)
    return file.read().decode(errors="surrogateescape")


def phprof(*arguments, **options):
    """Runs the phprof command; for `list`, the one that knows the test programs' machine."""
    command = LIBRARY.with_name("phprof") if arguments[:1] == ("list",) else PHPROF
    return run([command, *arguments], **options)


def preload(command, env=None, **options):
    """Runs a command with the library preloaded."""
    return run(command, {"LD_PRELOAD": LIBRARY} | (env or {}), **options)


def report(*arguments, **options):
    """The parsed output of `phprof report --format json`."""
    return json.loads(phprof("report", "--format", "json", *arguments, **options).stdout)


def rows(*arguments, **options):
    """The report's functions by name."""
    return {row["name"]: row for row in report(*arguments, **options)["functions"]}


def calls(*arguments, **options):
    """Calls by function name, summed over rows of one name; 0 for a name that is absent."""
    counts = Counter()
    for row in report(*arguments, **options)["functions"]:
        counts[row["name"]] += row["calls"] or 0
    return counts


def listed(*arguments):
    """The rows of `phprof list`."""
    return json.loads(phprof("list", "--format", "json", *arguments).stdout)["functions"]


def ordinary_user():
    """Options for run() that drop root, if the tests have it."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@functools.cache
def _cache():
    folder = Path(tempfile.gettempdir()) / f"phprof-tests-{os.geteuid()}"
    folder.mkdir(mode=0o755, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user")
    return folder


@functools.cache
def _version(compiler):
    return run([compiler, "--version"]).stdout


def cached(name, commands, inputs):
    """Returns a folder in which `commands` were run, once for each content of `inputs`."""
    words = [[str(word) for word in command] for command in commands]
    # The words keep their full paths: debug information names the checkout that built a program.
    recipe = repr((words, [_version(command[0]) for command in words]))
    key = hashlib.sha256(recipe.encode())
    for path in inputs:
        key.update(path.read_bytes())
    folder = _cache() / f"{name}-{key.hexdigest()[:16]}"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for command in words:
                run(command, cwd=folder, timeout=600)
            (folder / ".built").touch()
    return folder


def compiler_for(source, clang=False):
    c, cxx = ("clang", "clang++") if clang else ("gcc", "g++")
    if source.suffix == ".rs":
        return ["rustc"]
    return machine.compiler(cxx if source.suffix == ".cpp" else c)


def build(source, *flags, clang=False, name=None):
    """Compiles a file of tests/programs (or any Path) with -O2 -g -pthread and returns the result.

    A Path among `flags` is a further source or a library. With -shared the result is libNAME.so.
    """
    source = PROGRAMS / source
    name = name or (f"lib{source.stem}.so" if "-shared" in flags else source.stem)
    common = (["-O", "-g"] if source.suffix == ".rs" else
              ["-O2", "-g", "-pthread", f"-I{ROOT}/include", f"-I{ROOT}"])
    inputs = [source, *sorted(source.parent.glob("*.h")), *sorted(ROOT.glob("include/*.h")),
              *(flag for flag in flags if isinstance(flag, Path) and flag.is_file())]
    command = [*compiler_for(source, clang), *common, source, "-o", name, *flags]
    return cached(name, [command], inputs) / name


def workload(name, *flags):
    """The command for `calls` (add a mode and a count), `js` or `json`, built with `flags`."""
    if name == "js":
        return [build(WORKLOADS / "js.c", DUKTAPE / "duktape.c", f"-I{DUKTAPE}", *flags, "-lm"),
                WORKLOADS / "orders.js"]
    if name == "json":
        return [build(WORKLOADS / "json.cpp", *flags)]
    return [build(WORKLOADS / "calls.c", *flags,
                  build(WORKLOADS / "libstep.c", "-shared", "-fPIC", name="libstep.so"))]


def footprint(command, output):
    """Profiles a command into `output`; returns its peak memory and its profile's size in bytes."""
    variables = [f"LD_PRELOAD={LIBRARY}", f"PHPROF_OUTPUT={output}", "PHPROF_QUIET=1"]
    peak_kb = int(run(["time", "-f", "%M", "env", *variables, *command]).stderr)
    return peak_kb * 1024, sum(path.stat().st_size for path in Path(output).glob("*/*.phprof"))
