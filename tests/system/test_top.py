"""`phprof top` in a real terminal: tmux presses its keys and reads its screen."""
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import (HOOKS, LIBRARY, PHPROF, TIMEOUT, build, calls, phprof, preload, report, rows,
                     run, started)
from lives import serving, wait_until
from reports import HOSTILE


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *arguments, **options):
        return run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments],
                   {"LC_ALL": "C.UTF-8"}, **options).stdout

    def start(self, *arguments):
        command = shlex.join(map(str, [PHPROF, "top", "-d", 0.2, *arguments]))
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, f"{command}; echo status $?; read _")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern, without=None):
        deadline = time.monotonic() + TIMEOUT
        while True:
            screen = self.screen()
            if re.search(pattern, screen, re.S) and not (without and without in screen):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)


@pytest.fixture(name="terminal")
def own_tmux_server():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(f"{folder}/socket")
        yield terminal
        terminal.tmux("kill-server", check=False)


@pytest.fixture(name="app")
def running_app():
    with started([build("steady.c", HOOKS)], {"LD_PRELOAD": LIBRARY}, stdin=subprocess.PIPE,
                 bufsize=0) as app:
        wait_until(lambda: not phprof("report", app.pid, check=False).status)
        yield app


def rate_of(name, screen):
    return int(re.search(rf"%\D+([\d,]+) .* {name}$", screen, re.M)[1].replace(",", ""))


def test_sort_filter_and_pause(terminal, app):
    terminal.start(app.pid)
    terminal.expect(r"steady \(pid \d+\), 1 process running.*Last .*Calls/s.*p99.*sleepy.*often")
    terminal.press("s")
    terminal.expect(r"by calls.*often.*sleepy")
    terminal.press("/", "S", "l", "x", "BSpace", "Enter")
    terminal.expect("matching 'Sl'.*sleepy", without="often")
    terminal.press("Escape")
    terminal.expect("often")
    terminal.press("p")
    paused = terminal.expect(r"\[paused\].*go on")
    time.sleep(0.6)
    assert terminal.screen() == paused
    terminal.press("p", "c")
    total = terminal.expect("Since the start.*often.*sleepy.*c interval", without="paused")
    assert rate_of("sleepy", total) <= 200 and rate_of("often", total) > rate_of("sleepy", total)
    terminal.press("q")
    terminal.expect("status 0")


def test_it_outlasts_what_happens_to_the_program(terminal, app):
    terminal.start()
    terminal.expect("Last .*sleepy")
    app.stdin.write(b"x")
    terminal.expect("Last .*visitor")
    app.stdin.write(b"x")
    terminal.expect("1 process running.*Last .*sleepy", without="visitor")
    # The notice stays for one interval only, so it is looked for in all that top writes.
    log = Path("written").resolve()
    log.touch()
    terminal.tmux("pipe-pane", f"cat > {shlex.quote(str(log))}")
    phprof("control", app.pid, "reset")
    wait_until(lambda: b"were reset" in log.read_bytes())
    terminal.expect("Last .*sleepy", without="were reset")
    for columns, lines in ((5, 2), (50, 10)):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
    terminal.expect(r"Share +Calls/s.*Function\n.* sleepy\n", without="p90")
    terminal.tmux("resize-window", "-x", 120, "-y", 40)
    app.stdin.close()
    assert app.wait(TIMEOUT) == 0
    terminal.expect("ended after.*Since the reset.*sleepy")


@pytest.mark.parametrize("order, undo", [("pause", "resume"), ("reset", None)])
def test_rates_are_over_the_time_that_was_recorded(terminal, app, order, undo):
    """That time holds all of main's, and none of the half second before the last order."""
    if undo:
        phprof("control", app.pid, order)
    time.sleep(0.51)
    phprof("control", app.pid, undo or order)
    wait_until(lambda: calls()["sleepy"] > 60)
    app.stdin.close()
    assert app.wait(TIMEOUT) == 0
    terminal.start()
    shown, figures = rate_of("often", terminal.expect("ended after.*often")), rows()
    count, longest_ns = figures["often"]["calls"], report()["wall_ns"] - 0.5e9
    assert count / longest_ns <= shown / 1e9 <= count / figures["main"]["total_ns"] * 1.001


def test_shares_are_of_running_time(terminal):
    phprof("run", "-q", "-s", "usleep", "--", build("serving.c"))
    terminal.start()
    terminal.expect(r"of CPU time.*Blocked[^\n]*\n *(99|100)\.\d%[^\n]*outside timed calls.*usleep")


def test_a_killed_program(terminal, app):
    terminal.start("phprof.out")
    terminal.expect("Last .*sleepy")
    app.kill()
    app.wait()
    terminal.expect("killed after.*sleepy")


def test_hostile_names_stay_text(terminal):
    program = shutil.copy(build("named_marks.c"), "\x1b[2J")
    preload([f"./{program}", *HOSTILE])
    terminal.start("-s", "name")
    terminal.expect(r"top: \\x1b\[2J.*\\x1b\[2J\\x1b\]0;t\\x07.*</script>.*bad\\xff.*日本語")


def test_without_a_terminal(app):
    result = phprof("top", app.pid, check=False)
    assert result.status == 2 and "needs a terminal" in result.stderr


def test_batch_prints_the_calls_of_each_interval_until_the_run_ends():
    with serving() as server, started([PHPROF, "top", "--batch", "-d", 0.05, server.pid],
                                      stdout=subprocess.PIPE, text=True) as top:
        assert "1 process running" in top.stdout.readline()
        server.work(700)
        while not (line := top.stdout.readline()).endswith(" work\n"):
            assert line
        server.work(41)
        server.stop()
        rest = top.stdout.read()
        assert top.wait(TIMEOUT) == 0
    rows_of_work = re.findall(r"%\D+[\d,]+ +(\d+) .* work\n", line + rest)
    assert sum(map(int, rows_of_work)) == 741
    assert rest.count("ended after") == 1 and "Since" not in rest and "\x1b" not in rest


def test_batch_stops_after_a_count(app):
    assert phprof("top", "-b", "-n", 3, "-d", 0.05, app.pid).stdout.count("\nLast ") == 3


def test_batch_prints_an_ended_run_once():
    program = shutil.copy(build("named_marks.c"), "\x1b[2J")
    preload([f"./{program}", *HOSTILE])
    shown = phprof("top", "--batch").stdout
    assert shown.count("Since the start") == 1 and "</script>" in shown and "\x1b" not in shown


def test_a_process_that_is_not_profiled():
    with started(["sleep", 60]) as other:
        result = phprof("top", other.pid, check=False)
    assert result.status == 2 and "not being profiled" in result.stderr


def test_an_inherited_width_does_not_garble_the_screen(terminal, app):
    terminal.tmux("new-session", "-d", "-x", 50, "-y", 20,
                  f"COLUMNS=200 {shlex.quote(str(PHPROF))} top {app.pid}")
    terminal.expect(r"\nShare[^\n]*Function\n")
