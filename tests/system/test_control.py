"""phprof control steers a whole run, and a pid leads to its run wherever that is."""
import contextlib
import os
import subprocess

import pytest

from harness import LIBRARY, PHPROF, calls, phprof, report, run, started
from lives import Server, children, life, needs_root, runs, serving

PAUSED = [PHPROF, "run", "-q", "--paused"]


def test_a_worker_obeys_an_order_to_the_run():
    with serving([*PAUSED, *life("child serve end")]) as worker:
        parent = int(run(["ps", "-o", "ppid=", worker.pid]).stdout)
        for pid, order, count in ((worker.process.pid, "resume", 1), (parent, "pause", 20),
                                  (parent, "resume", 300)):
            phprof("control", pid, order)
            worker.work(count)
        phprof("control", "--only", parent, "pause")
        worker.work(4000)
        phprof("control", "--only", worker.pid, "pause")
        worker.work(50_000)
        assert worker.stop() == 0
    assert calls()["work"] == 4301


@pytest.mark.parametrize("flags, order, expected", [
    (["--paused"], "resume", 111), ([], "pause", 0)])
def test_later_processes_and_images_obey(flags, order, expected):
    story = [*life("serve workers=1 exec sh -c"), '"$0" work=10; exec "$0" work=100', *life()]
    with serving([PHPROF, "run", "-q", *flags, *story]) as server:
        phprof("control", server.process.pid, order)
        assert server.stop() == 0
    assert calls()["work"] == expected


def test_workers_that_start_during_an_order_obey():
    """Each waits for the end of its input, and works only then."""
    script = 'exec 3<&0; for i in $(seq 40); do "$0" serve work=1 <&3 & done; wait'
    with started([*PAUSED, "sh", "-c", script, *life()], stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        phprof("control", child.pid, "resume")
        child.communicate()
    assert calls()["work"] == 40


def test_a_child_inherits_a_pause_that_is_newer_than_the_runs_order():
    with serving([*PAUSED, *life("serve workers=3")]) as server:
        phprof("control", server.pid, "resume")
        server.work(1)
        phprof("control", "--only", server.pid, "pause")
        assert server.stop() == 0
    assert calls()["work"] == 1


def test_an_order_does_not_bind_a_later_command_of_a_named_run():
    with serving(env={"PHPROF_RUN": "shared"}) as server:
        phprof("control", server.pid, "pause")
        assert server.stop() == 0
    phprof("run", "--name", "shared", *life("work=2 workers=1"))
    assert calls()["work"] == 3


def test_a_reset_forgets_ended_workers_but_keeps_their_files():
    story = "work=1 workers=3 child work=20 serve end"
    with serving([PHPROF, "run", "-q", *life(story)]) as worker:
        phprof("control", worker.process.pid, "reset")
        worker.work(300)
        assert worker.stop() == 0
    assert calls()["work"] == 300
    assert calls(*runs()[0].glob(".before-*"))["work"] == 3


def test_a_process_that_cannot_be_reached_is_named():
    with serving([*PAUSED, *life("serve")]) as server:
        far = runs()[0] / "20270102T030405.000006Z-7-far.example-worker.phprof"
        far.touch()
        result = phprof("control", server.pid, "resume", check=False)
        assert result.status == 1 and result.stderr.count(far.stem) == 1
        far.unlink()
        server.work(2)
        assert server.stop() == 0
    assert calls()["work"] == 2


@contextlib.contextmanager
def in_container(mounts):
    """Yields a forked worker in namespaces of its own, and its pid as we see it."""
    script = f'for at in {mounts}; do mount -t tmpfs none $at; done; cd box; exec env "$@"'
    os.mkdir("box")
    with started(["unshare", "--mount", "--ipc", "--pid", "--fork", "--mount-proc", "sh", "-c",
                  script, "sh", f"LD_PRELOAD={LIBRARY}", "PHPROF_QUIET=1",
                  *life("work=1 workers=1 child serve end")],
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        worker, pid = Server(process), process.pid
        while below := children(pid):
            pid, = below
        yield worker, pid
        assert worker.stop() == 0


@needs_root
@pytest.mark.parametrize("mounts", ["/dev/shm", "/dev/shm box"])
def test_a_run_in_a_container_is_read_and_steered_by_a_pid(mounts):
    with in_container(mounts) as (worker, pid):
        worker.work(20)
        assert calls(pid)["work"] == 22
        phprof("control", pid, "pause")
        worker.work(300)
        assert calls(pid)["work"] == 22
        phprof("control", pid, "resume")
        phprof("control", pid, "reset")
        worker.work(4000)
        assert calls(pid)["work"] == 4000
        assert not [note for note in report(pid)["notes"] if "missing" in note]
