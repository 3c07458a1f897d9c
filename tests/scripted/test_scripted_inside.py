"""What is shown inside a slow call must be what a naive reference finds in that one call."""
from collections import defaultdict

import pytest

import harness
from test_scripted import Story

LONG_NS = 10**6


def reference(story, index):
    """Calls, total and self time by name, inside the call that ended as number `index`."""
    name, callers, _, _ = story.ended[index]
    depth, found = len(callers) + 1, defaultdict(lambda: [0, 0, 0])
    for callee, path, start, end in reversed(story.ended[:index]):
        if len(path) < depth:
            break
        found[callee][0] += 1
        found[callee][1] += 0 if callee in path else end - start
        found[callee][2] += end - start
        found[path[-1]][2] -= end - start
    return {callee: tuple(sums) for callee, sums in found.items()
            if callee not in (name, *callers)}


def slowest(*arguments):
    return harness.report("--view", "slowest", *arguments)["slowest"]


def inside(call):
    return {row["name"]: (row["calls"], row["total_ns"], row["self_ns"]) for row in call["inside"]}


@pytest.mark.parametrize("seed", range(4))
def test_callees_are_exact_or_say_what_is_missing(seed):
    story = Story(seed, functions=(3, 8)[seed % 2], jumps=seed > 1)
    story.block("t", roots=300, depth=5)
    story.play(slowest=40)
    by_duration = defaultdict(list)
    for index, (name, _, start, end) in enumerate(story.ended):
        by_duration[name, end - start].append(index)
    calls, exact = slowest(), 0
    for name, times in story.durations.items():
        assert [call["duration_ns"] for call in calls if call["name"] == name] == sorted(
            times, reverse=True)[:40]
    for call in calls:
        index, *others = by_duration[call["name"], call["duration_ns"]]
        expected, shown = reference(story, index), inside(call)
        if not others and not call["inside_missing_ns"]:
            assert shown == expected
            exact += bool(expected)
        elif not others:
            assert all(shown[name][i] <= expected[name][i] for name in shown for i in (0, 1))
    assert exact > len(calls) / 4


def test_very_many_short_callees_in_one_request_among_thousands():
    story = Story(0, functions=0)
    rows = [50000 if request == 2000 else 1 + request % 3 for request in range(3000)]
    story.words = ["(0 0", *(f"(1 0 +900 {'(2 0 +7 (3 0 +3 ) ) ' * n})" for n in rows), ")"]
    story.play()
    call = slowest("-f", "f01")[0]
    assert inside(call) == {"f02": (50000, 500000, 350000), "f03": (50000, 150000, 150000)}
    assert call["inside_missing_ns"] == 0


def test_the_end_of_a_chain_that_is_longer_than_the_list_of_callees_is_named():
    story = Story(0, functions=0)
    story.words = [*(f"({n} 0 +1" for n in range(16)), f"+{LONG_NS}", ")" * 16]
    story.play()
    text = harness.phprof("report", "--view", "slowest", "--top", 1).stdout
    assert text.count("inside") == 4 and " in f17  1 call, self 1.00 ms" in text


def test_rationed_contexts_still_name_the_callee_that_took_the_time():
    story = Story(1, functions=13)
    while sum(story.calls.values()) < 250000:
        story.call(14, False)
    story.words.append(f"(13 0 +5 (14 0 (14 0 (15 0 +{10**12} ) ) ) )")
    story.play()
    assert "so many call paths" in harness.phprof("report").stdout
    call = slowest("-f", "f15")[0]
    assert inside(call) == {"f16": (2, 10**12, 0), "f17": (1, 10**12, 10**12)}
    assert call["inside_missing_ns"] == call["duration_ns"]
