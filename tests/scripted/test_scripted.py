"""Random call trees, recorded on a scripted clock, must give the figures of a naive reference."""
import math
import random
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import harness

NAMES = [f"f{number:02o}" for number in range(16)]
LIBRARY = harness.BUILD / "scripted/libphprof.so"


class Jump(Exception):
    pass


class Killed(Exception):
    pass


class Story:
    """Writes a random script, and keeps every call that it makes."""

    def __init__(self, seed, functions, jumps=False):
        self.random, self.functions, self.jumps = random.Random(seed), functions, jumps
        self.words, self.stack, self.now = [], [], 0
        self.durations = defaultdict(list)
        self.calls, self.total, self.own, self.callers = Counter(), Counter(), Counter(), Counter()
        self.calls_until_kill = math.inf
        self.ended = []  # name, callers, start and end of each call, in the order of their ends

    def wait(self):
        ns = int(self.random.lognormvariate(4, 3)) % 10**11
        self.words.append(f"+{ns}")
        self.now += ns
        for name in set(self.stack):
            self.total[name] += ns
        if self.stack:
            self.own[self.stack[-1]] += ns

    def call(self, depth, may_jump):
        number = self.random.randrange(self.functions)
        name, start = NAMES[number], self.now
        self.words.append(f"({number} {self.random.randrange(3)}")
        self.calls[name] += 1
        self.callers[self.stack[-1] if self.stack else None, name] += 1
        self.calls_until_kill -= 1
        if not self.calls_until_kill:
            self.words.append("k")
            raise Killed
        self.stack.append(name)
        try:
            self.body(depth - 1, may_jump)
        except Jump:
            self.leave(start)
            raise
        self.leave(start)

    def leave(self, start):
        name = self.stack.pop()
        self.durations[name].append(self.now - start)
        self.ended.append((name, tuple(self.stack), start, self.now))
        self.words.append(")")

    def body(self, depth, may_jump=False):
        self.wait()
        for _ in range(self.random.randrange(4) if depth else 0):
            if self.jumps and self.random.random() < 0.1:
                self.catch(depth)
            else:
                self.call(depth, may_jump)
            self.wait()
        if may_jump and self.random.random() < 0.2:
            self.words.append("j")
            raise Jump

    def catch(self, depth):
        self.words.append("[")
        try:
            self.call(depth, True)
        except Jump:
            pass
        self.words.append(")")

    def block(self, word, roots, depth=7):
        self.words.append(word)
        for _ in range(roots):
            self.call(depth, False)
        self.words.append(")")

    def play(self, **settings):
        player = harness.build(Path(__file__).with_name("player.c"), "-rdynamic", "-fno-ipa-icf")
        harness.run([player], {"LD_PRELOAD": LIBRARY} | harness.settings(quiet=1, **settings),
                    stdin=" ".join(self.words), check=self.calls_until_kill != 0)
        if harness.report()["clock"] == "monotonic":
            pytest.skip("the library does not trust this machine's counter")


def check_sums(story, rows):
    sums = {"calls": story.calls, "total_ns": story.total, "self_ns": story.own}
    for field, expected in sums.items():
        found = {name: row[field] for name, row in rows.items()}
        assert found == {name: expected[name] for name in story.calls}, field


def check_durations(story, rows):
    for name, row in rows.items():
        times = sorted(story.durations[name])
        assert row["timed_calls"] == len(times)
        if not times:
            assert row["mean_ns"] is None
            continue
        assert (row["min_ns"], row["max_ns"]) == (times[0], times[-1])
        assert row["mean_ns"] == pytest.approx(statistics.mean(times), rel=1e-12, abs=0.001)
        assert row["stddev_ns"] == pytest.approx(statistics.pstdev(times), rel=1e-9, abs=0.001)
        for field, share in (("p50_ns", 500), ("p90_ns", 900), ("p99_ns", 990), ("p999_ns", 999)):
            nearest_rank = times[-(-len(times) * share // 1000) - 1]
            assert row[field] == pytest.approx(nearest_rank, rel=0.02, abs=1), field
        if times[0]:
            geomean = statistics.geometric_mean(times)
            assert row["geomean_ns"] == pytest.approx(geomean, rel=0.02, abs=1)


@pytest.mark.parametrize("clock", ["tsc", "tsc-unordered"])
@pytest.mark.parametrize("seed", range(6))
def test_threads_and_processes_merge_to_the_reference_in_any_order(seed, clock):
    story = Story(seed, functions=(2, 5, 16)[seed % 3], jumps=seed % 2)
    for _ in range(8):
        story.block(story.random.choice("tf"), roots=30)
    story.play(clock=clock)
    files = sorted(Path("phprof.out").glob("*/*.phprof"))
    story.random.shuffle(files)
    harness.phprof("merge", *files[:2], "-o", "some.phprof")
    for paths in ([], files, [*files[2:], "some.phprof"]):
        rows = harness.rows(*paths)
        check_sums(story, rows)
        check_durations(story, rows)


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_and_the_callers_agree_with_the_reference(seed):
    story = Story(seed, functions=4, jumps=True)
    story.block("t", roots=100, depth=9)
    story.play()
    inclusive = Counter()
    folded = harness.phprof("export", "--format", "folded", "--weight", "wall").stdout
    for line in folded.splitlines():
        path, weight = line.rsplit(" ", 1)
        for name in set(path.split(";")):
            inclusive[name] += int(weight)
    assert inclusive == story.total
    callers = Counter()
    for row in harness.report("--view", "callers")["callers"]:
        callers[row["timed_caller"] or None, row["name"]] += row["calls"]
    assert callers == story.callers


def test_more_threads_than_lanes_lose_nothing():
    story = Story(0, functions=5)
    for _ in range(300):
        story.block("t", roots=2, depth=3)
    story.play()
    assert harness.report()["threads"] == 300
    check_sums(story, harness.rows())
    check_durations(story, harness.rows())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cap", ["256M", "600K"])
def test_a_kill_keeps_every_call_and_the_time_of_open_ones(seed, cap):
    story = Story(seed, functions=12, jumps=True)
    story.calls_until_kill = 15000 + seed
    with pytest.raises(Killed):
        story.block("t", roots=10**6, depth=9)
    story.play(max_memory=cap)
    check_sums(story, harness.rows())
    text = harness.phprof("report").stdout
    assert ("PHPROF_MAX_MEMORY" in text) == (cap == "600K")
    if cap == "256M":
        check_durations(story, harness.rows())


def test_rationed_contexts_leave_each_functions_figures_exact():
    story = Story(1, functions=16, jumps=True)
    while sum(story.calls.values()) < 250000:
        story.call(14, False)
    story.play()
    assert "so many call paths" in harness.phprof("report").stdout
    check_sums(story, harness.rows())
    check_durations(story, harness.rows())
    callers = Counter()
    for row in harness.report("--view", "callers")["callers"]:
        callers[row["timed_caller"] or None, row["name"]] += row["calls"]
    assert callers == story.callers
    tree = harness.report("--view", "tree")["tree"]
    assert len(tree) < 60000
    assert sum(row["self_ns"] for row in tree) == pytest.approx(sum(story.own.values()))


def test_an_excluded_function_leaves_its_time_to_its_caller():
    story = Story(0, functions=3)
    story.words = "(0 0 +1 (1 0 +20 (2 0 +300 ) (1 0 +4000 ) ) )".split()
    story.play(exclude="f01")
    assert {name: (row["total_ns"], row["self_ns"]) for name, row in harness.rows().items()} == {
        "f00": (4321, 4021), "f02": (300, 300)}


def sampled_loop(body, rounds):
    """A story in which f00 runs `body(round)` for each round."""
    story = Story(0, functions=0)
    story.words = ["(0 0", *(body(number) for number in range(rounds)), ")"]
    story.play(sample=1)
    return harness.rows()


def test_a_hot_function_keeps_its_count_and_leaves_its_time_to_its_caller():
    figures = sampled_loop(lambda n: "(1 0 +5 ) (2 0 +90000 ) " if n % 5000 == 0 else "(1 0 +5 )",
                           400000)
    assert figures["f01"]["calls"] == 400000 > 2 * figures["f01"]["timed_calls"]
    assert figures["f01"]["total_ns"] is None
    assert (figures["f02"]["timed_calls"], figures["f02"]["total_ns"]) == (80, 80 * 90000)
    assert figures["f00"]["self_ns"] == 400000 * 5
