"""Pause, resume and reset: from the program, from the environment and from outside."""
import pytest

from harness import calls, phprof, report, rows
from marks import MS, notes, play, playing

EVERYTHING = "work=1 begin=r end start=t stop=t"


@pytest.mark.parametrize("clock", ["tsc", "monotonic"])
def test_the_clock_stands_still_in_a_pause(clock):
    play("phase=p start=t begin=r call { sleep=10 pause pause sleep=100 resume resume sleep=10 } "
         "end stop=t phase", clock=clock)
    wall_ns = report()["wall_ns"]
    for row in rows().values():
        assert 20 * MS <= row["max_ns"] <= wall_ns - 100 * MS
        assert row["total_ns"] == pytest.approx(row["max_ns"], abs=2)
    assert len(rows()) == 4


def test_a_pause_counts_nothing_on_any_thread():
    play(f"{EVERYTHING} pause phase=p {EVERYTHING} thread {{ {EVERYTHING} }} join "
         f"fork {{ {EVERYTHING} }} phase resume {EVERYTHING}")
    assert calls() == {"work": 2, "r": 2, "t": 2}


def test_marks_stay_balanced_across_a_pause():
    play("begin=a start=t pause end stop=t begin=b begin=c start=u "
         "resume end scope=d { } end stop=u")
    assert {name: row["timed_calls"] for name, row in rows().items()} == {"a": 1, "t": 1, "d": 1}
    assert not notes()


def test_starting_paused():
    play(f"{EVERYTHING} phase=p resume work=5", paused=1)
    assert calls() == {"work": 5, "p": 1}


def test_reset_forgets_all_but_the_later_time_of_what_is_open():
    play(f"phase=old thread {{ {EVERYTHING} }} join phase=p start=open begin=around {EVERYTHING} "
         "sleep=100 reset sleep=10 work=3 end stop=open")
    assert calls() == {"work": 3, "p": 1, "open": 0, "around": 0}
    wall_ns, found = report()["wall_ns"], rows()
    for name in ("p", "open", "around"):
        assert 10 * MS <= found[name]["total_ns"] <= wall_ns - 100 * MS
    assert found["open"]["timed_calls"] == found["around"]["timed_calls"] == 0


def test_reset_while_other_threads_record():
    recording = f"repeat=3 {{ thread {{ repeat=100000 {{ {EVERYTHING} }} }} }}"
    play(f"{recording} repeat=40 {{ reset pause resume phase=p peek=r sleep=1 }} join "
         f"{EVERYTHING}")
    wall_ns = report()["wall_ns"]
    for row in rows().values():
        assert 1 <= row["timed_calls"] <= row["calls"] <= 300_001
        assert row["max_ns"] <= wall_ns and row["self_ns"] <= row["total_ns"] <= 3 * wall_ns
    assert not notes()


def test_resetting_one_thread_keeps_the_others():
    play(f"phase=p work=7 "
         f"repeat=200 {{ thread {{ {EVERYTHING} reset_thread {EVERYTHING} }} join }}")
    assert calls() == {"work": 207, "r": 200, "t": 200, "p": 1}


def test_a_thread_in_a_pooled_lane_does_not_reset_its_predecessors():
    play("repeat=200 { thread { work=1 } join sleep=1 } thread { reset_thread } join")
    assert calls() == {"work": 200}
    assert ["already pooled" in note for note in notes()] == [True]


def test_orders_from_outside():
    script = f"phase=old {EVERYTHING} phase wait work=10 wait work=100 wait work=1000 scope=r {{ }}"
    with playing(script) as (child, go_on):
        for order in ("reset", "pause", "resume"):
            phprof("control", child.pid, order)
            go_on()
    assert calls() == {"work": 1010, "r": 1}
