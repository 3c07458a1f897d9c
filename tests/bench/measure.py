"""What benchmarks are made of: commands timed in turns, and rows that hold a figure to a target."""
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import harness
import machine

HERE = Path(__file__).resolve().parent
BENCHMARKS = {}
rounds = 5


def benchmark(name, *arguments):
    """Registers a generator of rows under a name. It runs in an empty folder on tmpfs."""
    def register(function):
        BENCHMARKS[name] = lambda: function(*arguments)
        return function
    return register


@dataclass
class Row:
    """One figure. `at_most` or `at_least` is its target; without either it is for information."""
    what: str
    value: float
    unit: str = "×"
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self):
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least


@dataclass
class Job:
    """Commands that are timed as one, each time in a new folder."""
    commands: list
    env: dict = field(default_factory=dict)
    check: bool = True

    def seconds(self):
        folder = Path("job")
        folder.mkdir()
        # Waiting with a timeout polls, which would round the time up.
        elapsed = sum(harness.run(command, self.env, timeout=None, check=self.check,
                                  cwd=folder).seconds for command in self.commands)
        shutil.rmtree(folder)
        return elapsed


def plain(command):
    return Job([command])


def floor(command, *flags):
    """Under hooks that only read the clock: fenced, or with "-DUNORDERED" not."""
    counter = f"-I{harness.ROOT}/lib/arch/{machine.NAME}"
    hooks = harness.build(HERE / "floor.c", "-shared", "-fPIC", counter, *flags)
    return Job([command], {"LD_PRELOAD": hooks})


def profiled(command, **settings):
    return Job([command], {"LD_PRELOAD": harness.LIBRARY} | harness.settings(**settings))


def uftrace_record(command, *flags):
    return ["uftrace", "record", "--no-event", *flags, *command]


def in_turns(*jobs, repeat=1):
    """Each job's best time in seconds. Taking turns gives them all the same machine."""
    turns = [[job.seconds() for job in jobs] for _ in range(rounds * repeat)]
    return [min(times) for times in zip(*turns)]


def milliseconds(**seconds):
    """A row's detail: the times behind its figure."""
    return ", ".join(f"{name} {value * 1000:,.{1 if value < 0.1 else 0}f} ms"
                     for name, value in seconds.items())
