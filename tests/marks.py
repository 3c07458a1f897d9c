"""Runs scripts of marks: see tests/programs/marks_script.c."""
import contextlib
import subprocess

from harness import HOOKS, LIBRARY, build, preload, report, settings, started

MS = 1e6


def command(script):
    return [build("marks_script.c", HOOKS), *script.split()]


def play(script, **values):
    """Runs a script under the settings in `values`, and returns its output."""
    result = preload(command(script), settings(quiet=1, **values), check=False)
    assert result.status == (-9 if script.endswith("kill") else 0)
    return result.stdout


@contextlib.contextmanager
def playing(script, **values):
    """Yields the process, and a function that lets it run to its next `wait` or to its end."""
    with started(command(script), {"LD_PRELOAD": LIBRARY} | settings(quiet=1, **values),
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        def go_on():
            child.stdin.write(b"\n")
            child.stdout.readline() or child.wait()
        child.stdout.readline()
        yield child, go_on


def notes():
    return [note for note in report()["notes"] if note.startswith("Note: ")]
