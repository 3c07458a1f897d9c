"""Attaches to running programs, for tests and benchmarks."""
import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

from harness import PHPROF, TIMEOUT, build, report, skip_if_zydis_was_missed, started
from lives import children

HABITS = ["allocate", "load", "throw", "epoll", "sleep", "write", "compute", "signals", "threads",
          "fork"]
# TEST_ATTACH_ROUNDS=1000 makes the tests that attach repeatedly a long trial.
ROUNDS = int(os.environ.get("TEST_ATTACH_ROUNDS", 8))
CHOICES = [["-s", "*"], ["-p", "*"], [], ["-p", "*,*@librestless*", "-s", "malloc,epoll_wait"],
           ["-p", "*@libc.so*"], ["-s", "malloc,free", "--stacks"], ["-p", "*", "--sample"]]


def restless_command(*habits):
    return [build("restless.cpp"), build("restless_plugin.c", "-shared", "-fPIC"), *habits]


@contextlib.contextmanager
def answering(command, **options):
    """Yields a program that has printed its first line; `.ask(line)` gives its next."""
    with started(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                 **options) as program:
        def ask(line):
            print(line, file=program.stdin, flush=True)
            answer = program.stdout.readline()
            assert answer, f"the program ended with {program.wait()}"
            return answer.strip()
        program.ask = ask
        program.first_line = program.stdout.readline().strip()
        yield program


def attaching(pid, *flags, output="out", **options):
    return started([PHPROF, "attach", pid, "-o", output, *flags], stderr=subprocess.PIPE, text=True,
                   **options)


@contextlib.contextmanager
def attached(pid, *flags, output="out", **options):
    """Stays attached for the block. Afterwards `.text` is the stderr and `.report()` the run."""
    with attaching(pid, *flags, output=output, **options) as command:
        command.text = ""
        while "attached to" not in (line := command.stderr.readline()):
            assert line, command.text
            skip_if_zydis_was_missed(line)
            command.text += line
        command.report = lambda *arguments: report(*arguments, output)
        yield command
        command.send_signal(signal.SIGINT)
        command.text += command.stderr.read()
        assert command.wait(TIMEOUT) == 0, command.text
        assert "goes on recording" not in command.text


def counts(run):
    return {row["name"]: row["calls"] for row in run["functions"]}


def changed_code(pid):
    """The files whose code in the process differs from that on disk."""
    changed = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, access, offset, _, _, *path = line.split(maxsplit=5)
            if "x" not in access or not path or not os.path.isfile(path[0]):
                continue
            start, end = (int(address, 16) for address in addresses.split("-"))
            with open(path[0], "rb") as file:
                original = os.pread(file.fileno(), end - start, int(offset, 16))
            if os.pread(memory.fileno(), len(original), start) != original:
                changed.append(path[0])
    return changed


def kill_at_random(pid, flags, chance, kills_keeper):
    with attaching(pid, *flags, "--for", "10ms", "-q") as command:
        time.sleep(chance.random() ** 2 * 0.15)
        for keeper in children(command.pid) if kills_keeper else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(keeper, signal.SIGKILL)
        command.kill()


def soak(program, rounds, seed, kills_keeper=False):
    """Attaches to restless.cpp again and again, and kills a quarter of the commands."""
    chance = random.Random(seed)
    for round_number in range(rounds):
        flags = chance.choice(CHOICES)
        if chance.random() < 0.25 and round_number < rounds - 1:
            kill_at_random(program.pid, flags, chance, kills_keeper)
        else:
            with attached(program.pid, *flags) as command:
                program.ask("work 100")
            chosen = "known_work" if flags in (["-p", "*"], ["-p", "*", "--sample"]) else None
            assert not chosen or counts(command.report()).get(chosen) == 100, (flags, command.text)
        assert program.poll() is None, f"round {round_number} with {flags}"
