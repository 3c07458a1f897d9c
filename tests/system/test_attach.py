"""phprof attach: the program is undisturbed, the counts are exact, and all is put back."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import skips
from attaching import (CHOICES, HABITS, ROUNDS, answering, attached, attaching, changed_code,
                       counts, restless_command, soak)
from harness import LIBRARY, PHPROF, TIMEOUT, build, ordinary_user, phprof, report, run, started
from lives import children, needs_root, runs, tables_on_tmpfs, wait_until

KNOWN = ["-p", "known_work", "-s", "getppid"]
sampling = pytest.mark.skipif(skips.perf_events_are_refused(), reason="needs perf events")


def restless(*habits, before=(), **options):
    return answering([*before, *restless_command("answer", *habits)], **options)


def known_counts(command):
    found = counts(command.report())
    return found.get("known_work"), found.get("getppid")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: state_of(pid) == "T")


def refusal(pid, *flags, command=PHPROF, **options):
    result = run([command, "attach", pid, "-o", "refused", "--for", "50ms", *flags], check=False,
                 **options)
    assert result.status == 2 and not list(Path("refused").glob("*")), result.stderr
    return result.stderr


def is_untouched(pid):
    return "libphprof" not in Path(f"/proc/{pid}/maps").read_text()


@skips.needs_zydis
def test_only_the_attached_stretch_counts():
    with restless() as program:
        descriptors = os.listdir(f"/proc/{program.pid}/fd")
        for calls in (300, 7):
            program.ask("work 1000")
            with attached(program.pid, *KNOWN) as command:
                program.ask(f"work {calls}")
                assert changed_code(program.pid)
                assert counts(report(program.pid))["known_work"] == calls
            program.ask("work 1000")
            assert known_counts(command) == (calls, calls) and command.report()["complete"]
            assert "known_work" in command.text and not changed_code(program.pid)
        assert os.listdir(f"/proc/{program.pid}/fd") == descriptors and not tables_on_tmpfs()


@skips.needs_zydis
def test_nothing_chosen_gives_the_overview():
    with restless() as program, attached(program.pid) as command:
        program.ask("work 200000")
    assert known_counts(command) == (200000, 200000)


@skips.needs_zydis
def test_values_by_a_parameters_name():
    with restless() as program, attached(program.pid, "--by", "known_work=value") as command:
        program.ask("work 3")
    rows = command.report("--view", "values")["values"]
    assert sorted((row["value"], row["calls"]) for row in rows) == [("0", 1), ("1", 1), ("2", 1)]


@skips.needs_zydis
def test_control_steers_an_attached_run():
    with restless() as program, attached(program.pid, *KNOWN, "--paused") as command:
        program.ask("work 50")
        phprof("control", program.pid, "resume")
        program.ask("work 4")
    assert known_counts(command) == (4, 4)


@pytest.mark.parametrize("habit", HABITS)
def test_a_lone_thread_is_borrowed_unharmed(habit):
    with answering(restless_command(habit)) as program:
        for flags in CHOICES[:3] if habit == "load" else CHOICES:
            with attached(program.pid, *flags):
                assert program.poll() is None
        stop(program.pid)
        assert not changed_code(program.pid)


def test_dlerror_keeps_its_message():
    with started([build("late_dlerror.c")], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 text=True) as program:
        program.stdout.readline()
        with attached(program.pid, "-s", "getppid", "--stacks"):
            pass
        assert "absent.so" in program.communicate("", TIMEOUT)[0]


def test_a_childs_end_wakes_no_other_thread():
    with answering(restless_command("epoll", "fork", "load")) as program:
        for _ in range(2 * ROUNDS):
            with attached(program.pid):
                assert program.poll() is None


def test_a_parent_is_stopped_last_and_goes_on_first():
    """In any other order, the end of its child could wake a thread that is running."""
    with answering([build("slow_parent.c")]) as program:
        run(["strace", "-f", "-o", "calls", "-e", "trace=ptrace", PHPROF, "attach", program.pid,
             "-s", "getppid", "--for", "10ms"], {"ASAN_OPTIONS": "detect_leaks=0"})
        threads = "|".join(os.listdir(f"/proc/{program.pid}/task"))
    parent, stopped, pauses = program.first_line, set(), 0
    for request, tid in re.findall(rf"PTRACE_(SEIZE|GETREGSET|DETACH), ({threads})\b",
                                   Path("calls").read_text()):
        if request == "SEIZE" and tid == parent:
            assert len(stopped) == 2
            pauses += 1
        elif request == "GETREGSET":
            stopped.add(tid)
        elif request == "DETACH":
            stopped.discard(tid)
            assert parent not in stopped
    assert pauses


@skips.needs_zydis
def test_restless_threads_and_killed_commands():
    with restless(*HABITS) as program:
        soak(program, 2 * ROUNDS, seed=1)
        stop(program.pid)
        assert not changed_code(program.pid)


@skips.needs_zydis
def test_a_killed_keeper_is_tidied_up_after():
    """A keeper that dies while it stops a thread can cut a wait short, so there are none here."""
    with restless("allocate", "load", "throw", "signals", "threads") as program:
        soak(program, 2 * ROUNDS, seed=3, kills_keeper=True)
        with attaching(program.pid, *KNOWN, output="killed") as command:
            command.stderr.readline()
            program.ask("work 5")
            os.kill(*children(command.pid), signal.SIGKILL)
            assert command.wait(TIMEOUT) == 2 and "attaching again" in command.stderr.read()
        with attached(program.pid, "-s", "getppid") as command:
            program.ask("work 9")
        assert known_counts(command) == (None, 9)
        assert counts(report("killed"))["known_work"] == 5
        stop(program.pid)
        assert not changed_code(program.pid)


@skips.needs_zydis
def test_a_killed_command_leaves_a_whole_run():
    with restless() as program:
        with attaching(program.pid, *KNOWN) as command:
            command.stderr.readline()
            program.ask("work 5")
            command.kill()
            assert not command.stderr.read()
        assert not changed_code(program.pid)
        assert counts(report("out"))["known_work"] == 5 and report("out")["complete"]


def test_a_long_sleep_keeps_its_length():
    script = "import select, time; print(flush=True); start = time.monotonic(); {}; " \
             "print(time.monotonic() - start, flush=True); input()"
    for wait in ("time.sleep(2)", "select.epoll().poll(2)", "select.poll().poll(2000)"):
        with answering(["/usr/bin/python3", "-c", script.format(wait)]) as program:
            phprof("attach", program.pid, "-s", "malloc", "--for", "1200ms")
            assert 1.99 < float(program.stdout.readline()) < 3.1, wait


@pytest.mark.parametrize("ending", ["exit", "kill"])
@skips.needs_zydis
def test_the_programs_end_ends_it(ending):
    with restless() as program, attaching(program.pid, *KNOWN) as command:
        command.stderr.readline()
        program.ask("work 11")
        program.stdin.close() if ending == "exit" else program.kill()
        assert command.wait(TIMEOUT) == 0 and "known_work" in command.stderr.read()
    assert counts(report("out"))["known_work"] == 11
    assert report("out")["complete"] == (ending == "exit")


@pytest.mark.parametrize("birth", ["before", "meanwhile"])
@pytest.mark.parametrize("only", [False, True])
@skips.needs_zydis
def test_children_are_covered_and_restored(birth, only):
    with restless() as program:
        child = birth == "before" and int(program.ask("fork"))
        with attached(program.pid, *KNOWN, *["--only"] * only) as command:
            child = child or int(program.ask("fork"))
            program.ask("work 6")
        assert known_counts(command) == ((None, None) if only else (6, 6))
        assert not changed_code(child) and not changed_code(program.pid)


@skips.needs_zydis
def test_a_program_that_a_child_starts_is_attached_to():
    with restless() as program, attached(program.pid, *KNOWN) as command:
        child = int(program.ask("exec"))
        wait_until(lambda: changed_code(child))
        program.ask("work 8")
    assert known_counts(command) == (8, 8)


@skips.needs_zydis
def test_a_process_that_is_stopped_meanwhile_is_restored_and_stays_stopped():
    with restless("epoll") as program:
        with attached(program.pid, *KNOWN) as command:
            program.ask("work 2")
            stop(program.pid)
        wait_until(lambda: state_of(program.pid) == "T")
        assert known_counts(command) == (2, 2) and not changed_code(program.pid)


@skips.needs_zydis
def test_one_attach_and_one_report_explain_a_slow_request():
    with started([build("requests.c"), "disk", "waits"], stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, text=True) as program:
        wait_until(lambda: "requests" in os.readlink(f"/proc/{program.pid}/exe"))
        with attached(program.pid, "-p", "handle,look_up,load_page,read_disk") as command:
            program.stdin.close()
            before, after = map(int, program.stdout.read().split())
    slow = next(row for row in command.report("--view", "slowest")["slowest"]
                if row["name"] == "handle" and row["blocked_ns"] > 90e6)
    assert before - 5e6 < slow["start_unix_ns"] < after
    [first, *_] = command.report("--view", "intervals", "--function", "handle")["intervals"]
    assert slow["start_unix_ns"] - slow["start_ns"] == pytest.approx(
        first["start_unix_ns"] - first["start_ns"], abs=1e4, rel=0)
    assert {row["name"]: row["total_ns"] for row in slow["inside"]}["read_disk"] > 99e6


@skips.needs_zydis
def test_a_deleted_program_is_patched():
    program_file, *arguments = restless_command("answer")
    with answering([shutil.copy(program_file, "./gone"), *arguments]) as program:
        os.unlink("gone")
        with attached(program.pid, *KNOWN) as command:
            program.ask("work 3")
    assert known_counts(command) == (3, 3)


@needs_root
@skips.needs_zydis
def test_another_users_process_gets_a_copy_of_a_library_that_it_cannot_read(public_folder):
    Path("private").mkdir(0o700)
    for product in (LIBRARY, PHPROF):
        shutil.copy(product, "private")
    command = [shutil.copy(path, public_folder) for path in restless_command()]
    with answering([*command, "answer"], **ordinary_user()) as program:
        with started(["private/phprof", "attach", program.pid, "-o", "private", *KNOWN],
                     stderr=subprocess.PIPE) as attach:
            attach.stderr.readline()
            program.ask("work 3")
            attach.terminate()
            assert attach.wait(TIMEOUT) == 0
        assert "memfd:libphprof" in Path(f"/proc/{program.pid}/maps").read_text()
    assert counts(report("private"))["known_work"] == 3


def make_root(files):
    """A folder with only these files, and the libraries that they need."""
    needed = re.findall(r"/\S+(?= \(0x)", run(["ldd", *files]).stdout)
    for folder in ("proc", "dev/shm"):
        Path("root", folder).mkdir(parents=True)
    for path in needed:
        Path(f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, f"root{path}")
    return [f"/{Path(shutil.copy(path, 'root')).name}" for path in files]


@needs_root
@pytest.mark.parametrize("ending", ["detach", "kill"])
@skips.needs_zydis
def test_a_process_in_a_container(ending):
    inside = " ".join(make_root(restless_command()))
    script = ("mount -t proc proc root/proc && mount -t tmpfs -o size=64m,noexec tmpfs root/dev/shm"
              f" && exec chroot root {inside} answer epoll")
    unshare = ["unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child"]
    filtered = [build("forbid_call.c"), "reboot", "errno"]
    with answering([*filtered, *unshare, "sh", "-c", script]) as outer:
        if not outer.first_line:
            pytest.skip("needs a mount namespace")
        [pid] = children(outer.pid)
        with attached(pid, *KNOWN, "--stacks", "--interval", "20ms") as command:
            outer.ask("work 12")
            wait_until(lambda: list(runs("out")[0].glob("*.intervals")))
            if ending == "kill":
                os.kill(pid, signal.SIGKILL)
                outer.wait(TIMEOUT)
        assert known_counts(command) == (12, 12)
        assert command.report()["complete"] == (ending == "detach")
        assert "needs" not in command.text


@skips.needs_zydis
def test_code_that_may_not_be_written_is_patched():
    if skips.kernel_is_before(6, 3):
        pytest.skip("the kernel is older than 6.3")
    forbid = "import ctypes, os, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0); " \
             "os.execv(sys.argv[1], sys.argv[1:])"
    with restless(before=["/usr/bin/python3", "-c", forbid]) as program:
        with attached(program.pid, *KNOWN) as command:
            program.ask("work 3")
        assert known_counts(command) == (3, 3) and not changed_code(program.pid)


def static_program():
    return answering([build("restless.cpp", "-static", "-ldl"), "none", "compute"])


def sandboxed_program():
    return restless("compute", before=[build("forbid_call.c"), "getrusage", "kill"])


@sampling
@pytest.mark.parametrize("start, cause", [(static_program, "statically linked"),
                                          (sandboxed_program, "sandboxed")])
def test_what_cannot_take_the_library_is_sampled(start, cause):
    with start() as program:
        result = phprof("attach", program.pid, "--for", "1s")
        assert cause in result.stderr and "compute" in result.stderr
        assert report()["sampler"] and program.poll() is None and is_untouched(program.pid)


def test_without_the_sampler_that_is_a_refusal():
    with static_program() as program:
        result = run([build("forbid_call.c"), "perf_event_open", "errno", PHPROF, "attach",
                      program.pid], check=False)
    assert result.status == 2 and "statically linked, and the sampler could not" in result.stderr


def test_a_stopped_process_is_refused():
    with restless() as program:
        stop(program.pid)
        assert "is stopped" in refusal(program.pid)
        assert state_of(program.pid) == "T" and is_untouched(program.pid)


def test_a_traced_process_that_does_nothing_is_refused():
    trace = "import ctypes, sys; ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0); " \
            "print(flush=True); input()"
    with restless() as program, answering(["/usr/bin/python3", "-c", trace, program.pid]) as tracer:
        assert f"already traced, by process {tracer.pid}" in refusal(program.pid)
        assert is_untouched(program.pid)


@needs_root
def test_an_ordinary_user_is_refused_roots_process(public_folder):
    with restless("compute") as program:
        assert "another user" in refusal(program.pid, command="./phprof", **ordinary_user())


def test_a_process_that_is_gone_is_refused():
    with started(["true"]) as program:
        wait_until(lambda: state_of(program.pid) == "Z")
        assert "has ended" in refusal(program.pid)
    assert "No such process" in refusal(program.pid)


@skips.needs_zydis
def test_a_process_that_is_profiled_already_is_refused():
    with restless(env={"LD_PRELOAD": LIBRARY}) as program:
        assert "profiled already" in refusal(program.pid)
    with restless() as program, attached(program.pid, *KNOWN) as command:
        assert f"by process {command.pid}" in refusal(program.pid)
        program.ask("work 2")
    assert known_counts(command) == (2, 2)


@pytest.mark.parametrize("arguments, message", [
    ([], "one PID"), (["1", "2"], "one PID"), (["nginx"], "PID"), (["1", "--for", "soon"], "--for"),
    (["1", "--for", "0"], "--for"), (["99999999999"], "No such process")])
def test_bad_arguments(arguments, message):
    result = phprof("attach", *arguments, check=False)
    assert result.status == 2 and message in result.stderr
