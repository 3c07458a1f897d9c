"""Under phprof run, a program and its parent see each other as they do without it."""
import contextlib
import fcntl
import os
import pty
import select
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path
from signal import SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGRTMAX, SIGRTMIN, SIGSTOP, SIGTERM, SIGTSTP

import pytest

from harness import PHPROF, TIMEOUT, build, environment, phprof, report, run, started
from lives import children, life, needs_root, serving, summaries, wait_until

RUN = [str(PHPROF), "run", "-q", "--"]
PIPE = subprocess.PIPE


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def read_some(fd):
    assert select.select([fd], [], [], TIMEOUT)[0], "timed out"
    return os.read(fd, 1)


def read_line(fd):
    line = b""
    while (byte := read_some(fd)) not in (b"\n", b""):
        line += byte
    return line.decode()


class Job:
    """signal_log.c under phprof run."""

    def __init__(self, process):
        self.process, self.command = process, process.pid
        self.program = int(read_line(process.stdout.fileno()))
        self.sentinel, = children(self.command, "sentinel")

    def next_signal(self):
        return tuple(map(int, read_line(self.process.stdout.fileno()).split()))

    def got_once(self, number, value=0):
        """The highest signal is passed on last, so a second copy would come before it."""
        assert self.next_signal() == (number, value)
        os.kill(self.command, SIGRTMAX)
        assert self.next_signal() == (SIGRTMAX, 0)

    def expect_stop(self, number):
        wait_until(lambda: state(self.command) == state(self.program) == "T")
        assert os.WSTOPSIG(os.waitpid(self.command, os.WUNTRACED)[1]) == number

    def expect_running(self):
        wait_until(lambda: state(self.command) == state(self.program) == "S")
        os.kill(self.command, SIGRTMIN)
        self.got_once(SIGRTMIN)


@contextlib.contextmanager
def job(*arguments, **options):
    """By default a group in our session, as a shell makes it, so that SIGTSTP stops it."""
    with subprocess.Popen([*RUN, build("signal_log.c"), *arguments], env=environment(), stdout=PIPE,
                          **(options or {"preexec_fn": os.setpgrp})) as process:
        try:
            yield Job(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, SIGKILL)


@pytest.mark.parametrize("arguments", [[], ["own group"]])
def test_each_signal_arrives_once(arguments):
    with job(*arguments) as it:
        for number in (SIGTERM, SIGHUP, signal.SIGUSR1, signal.SIGCHLD, SIGRTMIN):
            for send in (os.killpg, os.kill):
                send(it.command, number)
                it.got_once(number)
        run(["kill", "-q", 42, "-s", SIGRTMIN.value, it.command])
        it.got_once(SIGRTMIN, 42)


def test_a_burst_of_queued_signals_is_neither_doubled_nor_cut():
    with job() as it:
        for _ in range(100):
            os.killpg(it.command, SIGRTMIN)
            os.kill(it.command, SIGRTMIN)
        assert [it.next_signal() for _ in range(199)] == [(SIGRTMIN, 0)] * 199
        it.got_once(SIGRTMIN)


def test_a_signal_to_each_process_arrives_once():
    with job() as it:
        for pid in (it.sentinel, it.program, it.command):
            os.kill(pid, SIGTERM)
        it.got_once(SIGTERM)


@pytest.mark.parametrize("picks", [["phprof"], ["-f", "phprof run"], ["-f", "signal_log"]])
def test_pkill_delivers_once(picks):
    with job() as it:
        for pid in reversed(run(["pgrep", "-g", it.command, *picks]).stdout.split()):
            os.kill(int(pid), SIGTERM)
        it.got_once(SIGTERM)


def test_a_signal_to_the_sentinel_alone_hides_no_later_one():
    with job() as it:
        os.kill(it.sentinel, SIGTERM)
        status = Path(f"/proc/{it.sentinel}/status")
        wait_until(lambda: "ShdPnd:\t0000000000000000" in status.read_text())
        os.kill(it.command, SIGTERM)
        it.got_once(SIGTERM)


def test_signals_are_passed_on_without_a_sentinel():
    with job() as it:
        os.kill(it.sentinel, SIGKILL)
        os.kill(it.command, SIGTERM)
        it.got_once(SIGTERM)


def test_a_signal_to_the_programs_parent_reaches_the_commands():
    script = 'trap "echo ready; kill \\$!; exit" USR1; "$@" & wait'
    assert run(["sh", "-c", script, "sh", *RUN, "sh", "-c", "kill -USR1 $PPID; exec sleep 60"],
               check=False).stdout == "ready\n"


@pytest.mark.parametrize("number", [SIGSTOP, SIGTSTP])
@pytest.mark.parametrize("stopped", ["command", "program", "group"])
def test_both_stop_and_continue_whichever_is_told(number, stopped):
    with job() as it:
        targets = {"command": it.command, "program": it.program, "group": -it.command}
        for continued in targets.values():
            os.kill(targets[stopped], number)
            it.expect_stop(number)
            os.kill(continued, SIGCONT)
            it.expect_running()
        os.kill(targets[stopped], number)
        it.expect_stop(number)
        os.kill(it.program, SIGKILL)
        assert it.process.wait(TIMEOUT) == -SIGKILL


def test_an_orphaned_job_is_not_stopped_by_the_terminals_signal():
    with job("own group", start_new_session=True) as it:
        os.killpg(it.command, SIGTSTP)
        it.expect_running()


@pytest.mark.parametrize("story", ["serve", pytest.param("nobody serve", marks=needs_root)])
def test_the_program_dies_with_the_command(story):
    with serving([*RUN, *life(story)]) as server:
        family = children(server.process.pid)
        server.process.kill()
        wait_until(lambda: {state(pid) for pid in family} == {"Z"})
    assert report()["failure"]


def test_the_program_has_no_extra_child_and_none_is_left():
    script = "read -r own < /proc/$$/task/$$/children; echo $own; cat /proc/$PPID/task/*/children"
    own, family = run([*RUN, "sh", "-c", script]).stdout.split("\n")
    assert not own and len(family.split()) == 3, "the program, the sentinel and the sampler"
    assert not any(Path("/proc", pid).exists() for pid in family.split())


def test_a_command_that_is_itself_profiled_leaves_a_complete_run():
    run([*RUN, PHPROF, "run", "-q", "-o", "inner", "true"])
    assert report()["complete"]


def test_an_inherited_alarm_is_the_programs():
    show = "import signal; print(signal.alarm(0) > 900)"
    assert run([*RUN, sys.executable, "-c", show],
               preexec_fn=lambda: signal.alarm(1000)).stdout == "True\n"


def test_an_ignored_hang_up_does_not_end_the_repeats():
    result = phprof("run", "-q", "--repeat", 2, "sh", "-c", "kill -HUP 0; echo x",
                    preexec_fn=lambda: signal.signal(SIGHUP, signal.SIG_IGN))
    assert result.stdout == "x\nx\n"


@needs_root
def test_as_process_1_it_reaps_orphans():
    script = 'pid=$(sh -c "true & echo \\$!"); while [ -e /proc/$pid ]; do sleep .02; done; exit 3'
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    assert run([*unshare, *RUN, "sh", "-c", script], check=False).status == 3


def test_variables_that_named_the_command_name_each_program():
    script = 'LISTEN_PID=$$ WATCHDOG_PID=$$ SYSTEMD_EXEC_PID=1 exec "$@"'
    show = "echo $$ $LISTEN_PID $WATCHDOG_PID $SYSTEMD_EXEC_PID"
    result = run(["sh", "-c", script, "sh", PHPROF, "run", "-q", "--repeat", 2, "sh", "-c", show])
    first, second = (line.split() for line in result.stdout.splitlines())
    assert first == [first[0]] * 3 + ["1"] and second == [second[0]] * 3 + ["1"]


def test_notifications_come_from_the_process_that_was_started():
    notify = ("import os, socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); "
              "s.connect(os.environ['NOTIFY_SOCKET'].replace('@', '\\0', 1)); "
              "socket.send_fds(s, [b'READY=1\\nMAINPID=%d\\nFDSTORE=1' % os.getpid()], [0])")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        manager.settimeout(TIMEOUT)
        manager.bind("")
        with started([*RUN, sys.executable, "-c", notify],
                     {"NOTIFY_SOCKET": "@" + manager.getsockname()[1:].decode()}) as child:
            text, parts, *_ = manager.recvmsg(100, 100)
            assert child.wait(TIMEOUT) == 0
    attached = {kind: struct.unpack_from("i", data)[0] for _, kind, data in parts}
    assert text.decode() == f"READY=1\nMAINPID={child.pid}\nFDSTORE=1"
    assert attached[socket.SCM_CREDENTIALS] == child.pid
    with open(attached[socket.SCM_RIGHTS]) as stored:
        assert os.path.samestat(os.fstat(stored.fileno()), os.stat(os.devnull))


def test_what_the_program_closes_is_closed():
    ours, theirs = socket.socketpair()
    closing = f"exec <&- >&- {theirs.fileno()}>&-; exec sleep {2 * TIMEOUT}"
    with ours, started([*RUN, "bash", "-c", closing], stdin=PIPE, stdout=PIPE,
                       pass_fds=[theirs.fileno()]) as child:
        theirs.close()
        assert read_some(child.stdout.fileno()) == read_some(ours.fileno()) == b""
        no_reader = select.poll()
        no_reader.register(child.stdin, select.POLLERR)
        assert no_reader.poll(TIMEOUT * 1000)
        os.kill(child.pid, SIGTERM)
        child.wait(TIMEOUT)


def test_a_closed_stderr_ends_and_a_reader_that_stays_gets_the_summary():
    with started([PHPROF, "run", "sh", "-c", "exec 2>&-; read -r line"], stdin=PIPE,
                 stderr=PIPE) as child:
        assert read_some(child.stderr.fileno()) == b""
        child.stdin.close()
        child.wait(TIMEOUT)
        assert summaries(child.stderr.read().decode()) == 1


def test_a_lock_that_came_through_exec_is_kept():
    with open("lock", "w") as file, serving([*RUN, *life("serve")], pass_fds=[file.fileno()],
                                            preexec_fn=lambda: fcntl.lockf(file, fcntl.LOCK_EX)
                                            ) as server:
        wait_until(lambda: not Path(f"/proc/{server.process.pid}/fd/1").exists())
        with pytest.raises(BlockingIOError):
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert server.stop() == 0


@contextlib.contextmanager
def in_terminal(command, **options):
    """Yields the process, which leads a session, and the outer end of its terminal."""
    outer, inner = pty.openpty()
    with open(outer, "r+b", buffering=0) as terminal, started(
            command, {"PS1": "", "TERM": "dumb", "HISTFILE": ""}, stdin=inner,
            **({"stdout": inner, "stderr": inner} | options),
            preexec_fn=lambda: os.open(os.ttyname(inner), os.O_RDWR)) as process:
        os.close(inner)
        yield process, terminal


def expect_text(terminal, text):
    while text not in read_line(terminal.fileno()):
        continue


@pytest.mark.parametrize("wrapper", ["", "timeout 100"])
def test_ctrl_z_fg_and_ctrl_c_in_a_shell(wrapper):
    """timeout makes a process group, which unprofiled is the job's."""
    with in_terminal(["bash", "--norc", "--noediting", "-i"]) as (shell, terminal):
        terminal.write(f"{' '.join(RUN)} {wrapper} sed s/^/got-/\none\n".encode())
        expect_text(terminal, "got-one")
        terminal.write(b"\x1a")
        expect_text(terminal, "Stopped")
        # The shell does not wait for timeout's child to stop, which until then may read a line.
        reader = int(run(["pgrep", "-s", shell.pid, "-x", "sed"]).stdout)
        wait_until(lambda: state(reader) == "T")
        terminal.write(b"fg\ntwo\n")
        expect_text(terminal, "got-two")
        terminal.write(b"\x03")
        wait_until(lambda: not children(shell.pid))
        terminal.write(b"exit\n")
        assert shell.wait(TIMEOUT) == 128 + SIGINT


def test_a_session_leader_passes_on_ctrl_c_and_the_hang_up_once():
    with in_terminal([*RUN, build("signal_log.c")], stdout=PIPE) as (process, terminal):
        it = Job(process)
        terminal.write(b"\x03")
        it.got_once(SIGINT)
        terminal.close()
        it.got_once(SIGHUP)
