"""PHPROF_TIMELINE: each thread's last calls and regions, in order."""
from collections import Counter

import pytest

from harness import footprint, phprof
from marks import command, play
from reports import spans


def names():
    return [event["name"] for event in spans()]


def test_calls_and_regions_nest_in_order():
    play("scope=a { call { begin=b sleep=5 next=c work=1 end } } work=1", timeline=100)
    assert names() == ["a", "call", "b", "c", "work", "work"]
    a, call, b, c, inner, last = ((e["ts"], round(e["ts"] + e["dur"], 3)) for e in spans())
    moments = [a[0], call[0], *b, c[0], *inner, c[1], call[1], a[1], *last]
    assert moments == sorted(moments) and b[1] - b[0] >= 5000


@pytest.mark.parametrize("ending", ["", "kill"])
def test_the_ring_keeps_the_last_events_and_what_is_open(ending):
    play(f"begin=open repeat=1000 {{ scope=# {{ }} }} {ending}", timeline=8)
    assert names() == ["open", *(f"#{serial}" for serial in range(993, 1001))]


def test_each_thread_has_a_ring():
    play("repeat=3 { thread { work=500 } } join work=4", timeline=10)
    assert sorted(Counter(event["tid"] for event in spans()).values()) == [4, 10, 10, 10]


def test_a_reset_empties_it_and_a_pause_adds_nothing():
    play("scope=a { } reset scope=b { } pause scope=c { work=1 } resume scope=d { }", timeline=10)
    assert names() == ["b", "d"]


def test_memory_does_not_follow_the_number_of_events():
    (few, small), (many, large) = (
        footprint(["PHPROF_TIMELINE=1000", *command(f"work={count}")], f"out{count}")
        for count in (10_000, 1_000_000))
    assert many - few < 512 << 10 and large < 1.5 * small


def test_without_it_the_export_says_how_to_get_one():
    play("work=1")
    refusal = phprof("export", "--format", "trace", "-o", "trace.json", check=False)
    assert refusal.status == 2 and "timeline" in refusal.stderr.lower()
