"""The sampler of `phprof run` gives whole stacks of any program, and says what it could not do."""
import os
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from pytest import approx

import skips
from harness import (HOOKS, PHPROF, PROGRAMS, TIMEOUT, build, cached, ordinary_user, phprof, report,
                     run, started)
from lives import children, needs_root, summaries, wait_until
from reports import view

sampling = pytest.mark.skipif(skips.perf_events_are_refused(), reason="needs perf events")
sampling_as_user = pytest.mark.skipif(skips.perf_events_are_refused(by_user=True),
                                      reason="needs perf events as an ordinary user")
MS = 1e6


def program(*flags):
    return build("sampled.c", *flags)


def play(scene, *flags):
    """Returns the CPU time that the program says it used."""
    return float(phprof("run", program(*flags), *scene.split()).stdout.split()[-1])


def stacks():
    """Running time by call path."""
    lines = phprof("export", "--format", "folded").stdout.replace(" [estimated]", "").splitlines()
    return Counter({path: int(ns) for path, ns in (line.rsplit(" ", 1) for line in lines)})


def below(start):
    """The running time of the paths that start so."""
    return sum(ns for path, ns in stacks().items() if f"{path};".startswith(f"{start};"))


def sample_files():
    return list(Path().glob("phprof.out/*/samples-*"))


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z"
    except OSError:
        return True


@contextmanager
def running(scene, *flags):
    """Yields the command and the sampler's pid, once the sampler has saved its file."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with started([PHPROF, "run", program(*flags), scene], text=True, **pipes) as command:
        assert command.stdout.readline() == "ready\n"
        wait_until(sample_files)
        yield command, children(command.pid, "phprof-sampler")[0]


@sampling
@pytest.mark.parametrize("flags", ["", "-static", "-static-pie", "-no-pie -fno-omit-frame-pointer"])
def test_paths_are_whole_and_start_at_main(flags):
    used_ns = play("shares", *flags.split())
    assert below("main;heavy;leaf") == approx(150 * MS, rel=0.2)
    assert below("main;light;leaf") == approx(50 * MS, rel=0.3)
    assert report()["sampler"] and report()["cpu_ns"] == approx(used_ns, rel=0.1)


@sampling
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_a_stripped_program_has_the_same_paths_by_address(flags):
    symbols = run(["nm", program(*flags)]).stdout.splitlines()
    addresses = {words[2]: int(words[0], 16) for words in map(str.split, symbols) if words[2:]}
    run(["strip", "-o", "bare", program(*flags)])
    for scene, names, ms in (("shares", "main heavy leaf", 150), ("threads 2", "worker leaf", 120)):
        phprof("run", "./bare", *scene.split())
        path = ";".join(f"bare+{addresses[name]:#x}" for name in names.split())
        assert below(path) == approx(ms * MS, rel=0.2)


@sampling
def test_a_static_program_gets_a_summary_and_its_failure_is_seen():
    result = phprof("run", program("-static"), "shares")
    assert "its calls are not counted" in result.stderr and " leaf\n" in result.stderr
    assert report()["complete"] and len(view("processes")) == 1
    shutil.rmtree("phprof.out")
    with running("endless", "-static") as (command, _):
        command.terminate()
        assert command.wait(TIMEOUT) == -signal.SIGTERM
    assert report()["failure"] and len(view("processes")) == 1


@sampling
@pytest.mark.parametrize("flags", [
    [], pytest.param(["-ldflags=-s -w"], marks=skips.needs_newer("go"))],
    ids=["symbols", "stripped"])
def test_go(flags):
    source = PROGRAMS / "sampled.go"
    folder = cached("sampled-go", [["env", "go", "build", *flags, "-o", "go", source]], [source])
    phprof("run", folder / "go")
    found = stacks()
    path, ns = found.most_common(1)[0]
    assert f";{path}".endswith(";main.middle;main.frameless") and "[deeper]" not in path
    assert ns > 0.7 * sum(found.values())


@sampling
def test_each_of_many_threads_is_sampled_or_the_loss_is_told():
    play("threads 64", "-static")
    if not any("lost a sample" in note for note in report()["notes"]):
        assert below("worker;leaf") == approx(64 * 15 * MS, rel=0.1)
        assert len({row["tid"] for row in view("threads")}) == 65


@sampling
def test_threads_that_begin_at_once_count_once():
    play("threads 8", "-static")
    assert below("worker;leaf") == approx(8 * 60 * MS, rel=0.1)


@sampling
@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["alone", "child"])
def test_the_first_milliseconds_are_sampled(launcher):
    phprof("run", "--", *launcher, program("-static"), "brief", 3)
    assert below("main;opening;leaf") == approx(10 * MS, rel=0.25)
    assert below("main;children;in_child;leaf") == approx(3 * 4 * MS, rel=0.25)


@sampling_as_user
@pytest.mark.parametrize("scene", ["children", "secret"])
def test_stacks_pass_through_timed_calls_of_processes_that_cannot_be_read(scene, public_folder):
    run(["./phprof", "run", shutil.copy(program(), "."), scene, 40], **ordinary_user())
    assert below("main;children;in_child;leaf") == approx(40 * 4 * MS, rel=0.25)
    assert below("[deeper]") < 5 * MS


@sampling
def test_short_children_are_pooled_and_keep_their_cpu_time():
    used_ns = play("children 1400", "-static")
    assert report()["cpu_ns"] == approx(used_ns, rel=0.05)
    assert len(view("processes")) < 1300 < report()["processes"]


@sampling
def test_recursion_is_folded():
    play("recursion", "-static")
    assert below("main;descend;leaf") == approx(100 * MS, rel=0.2)
    assert below("main;ping;pong;ping;leaf") == approx(100 * MS, rel=0.2)


@sampling
def test_a_stack_deeper_than_the_copy_keeps_its_inner_part():
    play("deep", "-static")
    assert below("[deeper];descend;leaf") == approx(100 * MS, rel=0.2)


@sampling
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_signal_frames_the_vdso_and_cold_parts(flags):
    play("odd", *flags)
    found = stacks()
    assert sum(ns for path, ns in found.items() if path.startswith("main;signalled;")
               and ";handler;leaf" in path) == approx(100 * MS, rel=0.2)
    assert below("main;clocked") > 90 * MS
    assert below("main;split") == approx(100 * MS, rel=0.2)
    assert not any(".cold" in path or "restore" in path for path in found)


def check_that_probes_have_no_row():
    modules = {row["module"] for row in report()["functions"]}
    assert not modules & {"libphprof.so", "[generated]"}
    assert below("main;chatty;tiny") and below("[deeper]") < 5 * MS


@sampling
def test_the_librarys_code_has_no_row():
    play("chatty")
    check_that_probes_have_no_row()


@sampling
@needs_root
def test_nor_in_a_program_that_is_started_as_another_user(public_folder):
    run(["./phprof", "run", "setpriv", f"--reuid={ordinary_user()['user']}",
         shutil.copy(program(), "."), "chatty"])
    check_that_probes_have_no_row()


@sampling
def test_generated_code_is_named_by_its_map():
    output = phprof("run", program(), "generate").stdout
    os.unlink(output.split()[0])
    assert below("main;generate;script:hot loop;leaf") == approx(100 * MS, rel=0.2)


@sampling
def test_a_daemon_is_sampled_after_the_command_has_ended():
    with started([PHPROF, "run", "-q", program(), "linger"], stdin=subprocess.PIPE) as command:
        assert command.wait(TIMEOUT) == 0
        command.stdin.close()
        wait_until(lambda: report()["sampler"] and below("main;linger;heavy;leaf") > 75 * MS)


@sampling
@needs_root
def test_root_samples_a_setuid_program_as_one_process():
    os.chown(shutil.copy(program("-static"), "setuid"), 1, 1)
    os.chmod("setuid", 0o4755)
    phprof("run", "./setuid", "shares")
    assert below("main;light;leaf") == approx(50 * MS, rel=0.3)
    assert " 1 process," in phprof("report").stdout


@sampling
def test_a_killed_command_keeps_its_samples():
    with running("endless") as (command, sampler):
        assert report()["sampler"], "a live report has them"
        os.killpg(command.pid, signal.SIGKILL)
        wait_until(lambda: has_ended(sampler))
    assert report()["sampler"] and below("main;heavy;leaf")


@sampling
def test_the_program_outlives_the_sampler():
    with running("pausing") as (command, sampler):
        os.kill(sampler, signal.SIGKILL)
        output, errors = command.communicate("", TIMEOUT)
    assert command.returncode == 0 and output.startswith("done\n")
    assert "the sampler failed" in errors


@sampling
def test_lost_samples_are_told():
    with running("pausing") as (command, sampler):
        os.kill(sampler, signal.SIGSTOP)
        print(file=command.stdin, flush=True)
        assert command.stdout.readline() == "done\n"
        os.kill(sampler, signal.SIGCONT)
        assert "lost a sample" in command.communicate("", TIMEOUT)[1]


@sampling
def test_each_repeat_has_its_own_samples():
    phprof("run", "--repeat", 2, program(), "rest")
    assert len({path.parent for path in sample_files()}) == 2


@sampling
@pytest.mark.parametrize("options, flags, is_sampled", [
    ("-p leaf", [], False), ("--paused", [], False), ("", [HOOKS], False),
    ("--sample", [HOOKS], True), ("--sample -p leaf", [], True)])
def test_it_runs_only_for_the_overview(options, flags, is_sampled):
    phprof("run", *options.split(), "sh", "-c", f"{program(*flags)} rest; true")
    assert bool(sample_files()) == report()["sampler"] == is_sampled


@sampling
def test_a_shortage_of_descriptors_is_told():
    result = run(["prlimit", "--nofile=12", PHPROF, "run", program(), "rest"])
    assert report()["sampler"] != ("ulimit -Hn" in result.stderr)


def refused(action, *command):
    result = run([build("forbid_call.c"), "perf_event_open", action, PHPROF, "run", *command])
    return result, [line for line in result.stderr.splitlines() if "sampler" in line]


@pytest.mark.parametrize("action", ["errno", "kill", "trap"])
def test_a_seccomp_filter_costs_one_line(action):
    result, (line,) = refused(action, program(), "rest")
    assert "seccomp filter" in line and summaries(result.stderr) == 1
    assert not report()["sampler"] and report()["complete"]
    assert not refused(action, program(HOOKS), "rest")[1]


def test_a_static_program_that_cannot_be_sampled_leaves_no_run():
    assert len(refused("errno", program("-static"), "rest")[1]) == 1
    assert not list(Path("phprof.out").iterdir())
