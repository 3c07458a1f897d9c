"""Follows tests/programs/life.c through a run."""
import contextlib
import os
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from harness import HOOKS, LIBRARY, PHPROF, TIMEOUT, build, run, started

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def life(story=""):
    """The command that acts out a story such as "work=3 raise=9"."""
    return [build("life.c", HOOKS), *story.split()]


def children(pid, name=None):
    """Those of all its threads, or only the ones that ps shows by this name."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()
                if not name or Path(f"/proc/{child}/comm").read_text() == f"{name}\n"]
    return []


def runs(output="phprof.out"):
    return sorted(Path(output).iterdir())


def files(output="phprof.out"):
    """The endings of the files in an output folder's runs."""
    return sorted(path.suffix for path in Path(output).glob("*/[!.]*"))


def tables_on_tmpfs(folder="."):
    """The tables whose header names a run under this folder."""
    name, found = os.fsencode(Path(folder).resolve()) + b"/", []
    for path in Path("/dev/shm").glob("phprof-*.tables"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if name in file.read(16384):
                found.append(path)
    return found


def summaries(stderr):
    return sum(line.startswith("[phprof]") for line in stderr.splitlines())


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Server:
    """A life at its "serve" step."""

    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline())

    def work(self, count):
        print(count, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def stop(self):
        self.process.stdin.close()
        return self.process.wait(TIMEOUT)


@contextlib.contextmanager
def serving(command=None, env=None, **options):
    """Yields a Server; by default a preloaded, quiet one."""
    if command is None:
        command, env = life("serve"), {"LD_PRELOAD": LIBRARY, "PHPROF_QUIET": 1} | (env or {})
    with started(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                 **options) as process:
        yield Server(process)


def with_own_mounts(script, **options):
    """Runs a shell script with an empty /dev/shm and no System V segments. In it `profiled COMMAND`
    preloads the library, and `phprof`, $PHPROF and $LIFE are at hand."""
    unshare = ["unshare", "--mount", "--ipc", *(["--map-root-user"] if os.geteuid() else [])]
    mount = "mount -t tmpfs tmpfs /dev/shm"
    if run([*unshare, "sh", "-c", mount], check=False).status:
        pytest.skip("needs a mount namespace")
    prelude = (f"set -e; {mount}\n"
               f'profiled() {{ LD_PRELOAD={shlex.quote(str(LIBRARY))} "$@"; }}\n'
               f'phprof() {{ {shlex.quote(str(PHPROF))} "$@"; }}\n')
    return run([*unshare, "sh", "-c", prelude + script], {"LIFE": life()[0], "PHPROF": PHPROF},
               **options)
