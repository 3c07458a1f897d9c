"""phprof run and phprof control."""
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import LIBRARY, PHPROF, build, calls, phprof, report, run, started
from lives import files, life, needs_root, runs, serving, summaries, tables_on_tmpfs


def test_flags_become_variables():
    Path("more").write_text("getenv\n")
    result = phprof("run", "-s", "puts", "--symbols=@more", "-x", "free", "-o", "out", "--name",
                    "mine", "-q", "--clock", "monotonic", "--timeline", "9", "--max-memory", "8M",
                    "--sample", "--cpu-time", "--paused", "env", env={"PHPROF_CLOCK": "cpu"})
    assert {"PHPROF_EXCLUDE=free", "PHPROF_TIMELINE=9", "PHPROF_MAX_MEMORY=8M", "PHPROF_SAMPLE=1",
            "PHPROF_CPU_TIME=1", "PHPROF_PAUSED=1", f"PHPROF_SYMBOLS=puts,@{Path.cwd()}/more",
            } <= set(result.stdout.splitlines())
    assert report("out/mine")["clock"] == "monotonic"


@pytest.mark.parametrize("flags, named", [
    (["--clock", "sundial"], "sundial"), (["--max-memory", "0"], "--max-memory"),
    (["--timeline", "x"], "--timeline"), (["-s", "@absent"], "absent"), (["-s", "f@"], "f@"),
    (["-s", ""], "--symbols"), (["--name", "a/b"], "a/b"), (["--repeat", "0"], "--repeat"),
    (["--frobnicate"], "--frobnicate"), (["--", "no-such-program"], "no-such-program"),
    (["--", "/etc"], "/etc")])
def test_bad_usage_is_refused_before_the_program_starts(flags, named):
    result = phprof("run", *flags, "touch", "ran", check=False)
    assert result.status == 2 and named in result.stderr
    assert not os.listdir()


@pytest.mark.parametrize("ending, status", [
    ("", 0), ("exit=7", 7), ("raise=9", -9), ("raise=11", -11), ("raise=13", -13)])
def test_it_ends_as_the_program_did_and_finishes_the_run(ending, status):
    result = phprof("run", *life(f"work=1 workers=1 {ending}"), check=False)
    assert result.status == status and summaries(result.stderr) == 1
    assert files() == [".phprof"] * 2 and not tables_on_tmpfs()


def test_bad_variables_and_unmatched_patterns_are_named_once():
    result = phprof("run", "-q", "-s", "setgid,no_such", *life("workers=2"), env={"PHPROF_X": 1})
    unknown, unmatched = result.stderr.splitlines()
    assert "PHPROF_X" in unknown and "'no_such'" in unmatched


def test_the_program_inherits_signal_state_and_other_preloads():
    def unusual_signals():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    command = ["grep", "-E", "^Sig(Blk|Ign|Cgt)", "/proc/self/status"]
    assert (phprof("run", "-q", *command, preexec_fn=unusual_signals).stdout ==
            run(command, preexec_fn=unusual_signals).stdout)
    preloads = phprof("run", "-q", "printenv", "LD_PRELOAD",
                      env={"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert preloads.stdout == f"libm.so.6:{LIBRARY.resolve()}\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_are_passed_on(number):
    with serving([PHPROF, "run", "-q", *life("serve")],
                 preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as server:
        server.work(3)
        server.process.send_signal(number)
        assert server.process.wait(30) == -number
    assert files() == [".phprof"] and calls()["work"] == 3


def test_ctrl_c_arrives_once():
    counter = ("import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); "
               "print(flush=True); signal.sigwait([2]); "
               "sys.exit(bool(signal.sigtimedwait([2], 1)))")
    terminal, inner = pty.openpty()
    with started([PHPROF, "run", "-q", "-s", "getpid", "/usr/bin/python3", "-c", counter],
                 stdout=subprocess.PIPE,
                 preexec_fn=lambda: os.open(os.ttyname(inner), os.O_RDWR)) as child:
        child.stdout.readline()
        os.write(terminal, b"\x03")
        assert child.wait(30) == 0
    os.close(terminal)
    os.close(inner)


def test_repeats_are_runs_that_read_the_same_input():
    assert phprof("run", "-q", "--repeat", 3, "cat", stdin="x").stdout == "xxx"
    assert len(runs()) == 3
    phprof("run", "-q", "--repeat", 2, "--name", "a", "-o", "named", *life("work=1"))
    assert [path.name for path in runs("named")] == ["a-1", "a-2"]
    assert phprof("run", "--repeat", 3, "-o", "cut", *life("raise=15"), check=False).status == -15
    assert len(runs("cut")) == 1


@pytest.mark.parametrize("prefix", ["plain", "with space", "with:colon"])
def test_a_moved_prefix_finds_its_library(prefix):
    for product, folder in ((PHPROF, "bin"), (LIBRARY, "lib")):
        Path(prefix, folder).mkdir(parents=True)
        shutil.copy(product, Path(prefix, folder))
    Path("link").symlink_to(Path(prefix, "bin/phprof"))
    result = run(["./link", "run", "-q", "sh", "-c", 'echo "$LD_PRELOAD"; "$0" work=2', *life()])
    used = Path(result.stdout.strip())
    assert used.samefile(Path(prefix, "lib/libphprof.so")) and calls()["work"] == 2
    if used.is_symlink():
        shutil.rmtree(used.parent)


def test_a_static_program_is_named_and_still_runs():
    program = build("life.c", "-static")
    Path("script").write_text(f"#!{program} exit=5\n")
    Path("script").chmod(0o755)
    for command in ([program, "exit=5"], ["./script"]):
        result = phprof("run", *command, check=False)
        assert result.status == 5 and "statically linked" in result.stderr
    assert not runs()


def test_a_script_whose_interpreter_is_missing_is_refused():
    Path("script").write_text("#!/no/such/shell\n")
    Path("script").chmod(0o755)
    result = phprof("run", "./script", check=False)
    assert result.status == 2 and "cannot run ./script" in result.stderr
    assert not runs()


def test_another_architecture_is_named():
    program = bytearray(life()[0].read_bytes())
    program[18:20] = (22).to_bytes(2, "little")  # e_machine: EM_S390
    Path("foreign").write_bytes(program)
    Path("foreign").chmod(0o755)
    assert "another architecture" in phprof("run", "./foreign", check=False).stderr


@needs_root
def test_a_setuid_program_is_named():
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours setuid")
    shutil.copy(life()[0], "setuid")
    os.chown("setuid", 65534, 0)
    os.chmod("setuid", 0o4755)
    assert "setuid or setgid" in phprof("run", "./setuid").stderr


def test_control_pauses_resumes_and_resets():
    with serving(env={"PHPROF_PAUSED": 1}) as server:
        for order, count, total in (("pause", 1, 0), ("resume", 20, 20), ("pause", 300, 20),
                                    ("resume", 4000, 4020), ("reset", 5, 5)):
            phprof("control", server.pid, order)
            server.work(count)
            assert calls()["work"] == total
        assert server.stop() == 0
    assert calls()["work"] == 5


@pytest.mark.parametrize("arguments, named", [
    ([], "control"), (["x", "pause"], "'x'"), (["1", "stop"], "'stop'"),
    ([2**31 - 1, "pause"], "No such process"), ([2**32 + 1, "pause"], "No such process"),
    (["self", "pause"], "not being profiled")])
def test_control_refuses_what_it_cannot_do(arguments, named):
    result = phprof("control", *(os.getpid() if word == "self" else word for word in arguments),
                    check=False)
    assert result.status == 2 and named in result.stderr
