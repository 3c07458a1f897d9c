"""At each limit the program runs on, what can be kept is kept, and the report says the rest."""
import json
import resource
from pathlib import Path

import pytest

from harness import HOOKS, calls, phprof, preload, report, settings, workload
from lives import files, life, runs, serving, summaries, tables_on_tmpfs, with_own_mounts

QUIET = settings(quiet=1)
FILL = "cat /dev/zero >{} 2>/dev/null || true"


def limit(which, value):
    return {"preexec_fn": lambda: resource.setrlimit(which, (value, value))}


def work_calls(result):
    return sum(row["calls"] for row in json.loads(result.stdout)["functions"]
               if row["name"] == "work")


def test_at_the_memory_cap_counts_stay_exact():
    preload(workload("calls", HOOKS) + ["wide", 200000], settings(max_memory="2M", quiet=1))
    assert "PHPROF_MAX_MEMORY" in phprof("report").stdout
    assert sum(count for name, count in calls().items() if name.startswith("wide_")) == 200000


@pytest.mark.parametrize("cap", ["1", "100K"])
def test_a_tiny_memory_cap_is_reported(cap):
    command = workload("calls", HOOKS) + ["wide", 20000]
    assert preload(command, settings(max_memory=cap, quiet=1)).stdout.startswith("20000 calls")
    assert "PHPROF_MAX_MEMORY" in phprof("report").stdout


@pytest.mark.parametrize("set_up", [
    "mount -o remount,size=64k /dev/shm; " + FILL.format("/dev/shm/filler"),
    "mount -o remount,ro /dev/shm",
    "touch null; mount --bind /dev/null null; mount -t tmpfs tmpfs /dev; ln -s $PWD/null /dev",
], ids=["full", "read-only", "missing"])
def test_without_tmpfs_the_tables_survive_on_disk(set_up):
    with_own_mounts(f"{set_up}\nprofiled $LIFE work=5 workers=2 raise=9 || true")
    assert files() == [".phprof"] * 3 + [".tables"]
    assert all(path.stat().st_size < 1 << 20 for path in runs()[0].iterdir())
    assert calls()["work"] == 7
    assert files() == [".phprof"] * 3


def test_running_tables_on_disk_are_left_alone():
    result = with_own_mounts("""
        mount -o remount,ro /dev/shm; mkfifo in out
        profiled $LIFE work=5 serve work=6 <in >out &
        exec 3>in 4<out; read pid <&4
        phprof report --format json
        exec 3>&-; wait""")
    assert work_calls(result) == 5 and calls()["work"] == 11


def test_tmpfs_that_fills_during_the_run_raises_no_signal():
    result = with_own_mounts(f"""
        mount -o remount,size=20m /dev/shm; mkfifo script out
        PHPROF_QUIET=1 PHPROF_PATCH='*,*@libc' profiled bash script >out &
        exec 4<out 3>script
        echo 'echo ready' >&3; read ready <&4
        {FILL.format("/dev/shm/filler")}
        echo 'declare -A a; for i in {{1..99}}; do a[$i]=$((i * i)); done; echo ${{a[9]}}' >&3
        exec 3>&-; cat <&4; wait $!""")
    assert result.stdout == "81\n"
    assert report()["complete"]


def test_with_a_full_disk_the_tables_wait_for_room():
    result = with_own_mounts(f"""
        mkdir disk; mount -t tmpfs -o size=64k tmpfs disk; {FILL.format("disk/filler")}
        PHPROF_OUTPUT=disk/out profiled $LIFE work=1200 workers=34
        phprof report disk/out >/dev/null
        mount -o remount,size=1m disk
        phprof report disk/out --format json
        ls -A /dev/shm disk/out/* >listing""")
    assert summaries(result.stderr) == 1 and "1,234" in result.stderr
    assert result.stderr.count("No space left") == 1
    assert work_calls(result) == 1234
    listing = Path("listing").read_text()
    assert ".tables" not in listing and ".partial" not in listing


@pytest.mark.parametrize("launch", ["profiled", "phprof run --"])
@pytest.mark.parametrize("output", ["locked", "locked/new", "file/out"])
def test_an_unwritable_folder_gets_one_warning_and_the_summary(launch, output):
    result = with_own_mounts(f"""
        mkdir locked; mount --bind -o ro locked locked; touch file
        PHPROF_OUTPUT={output} {launch} $LIFE work=1000 workers=4 exec $LIFE work=230
        ls /dev/shm""")
    assert result.stderr.count("cannot write") == 1 and output in result.stderr
    assert summaries(result.stderr) == 1 and "1,234" in result.stderr
    assert result.stdout == ""


def test_with_no_file_for_its_tables_a_killed_process_is_reported_missing():
    with_own_mounts("""
        mount -o remount,ro /dev/shm; ulimit -f 200
        profiled $LIFE work=3 child work=1 raise=9 end""")
    assert calls()["work"] == 3 and not report()["complete"]
    assert "missing" in phprof("report").stdout


@pytest.mark.parametrize("which, value", [
    (resource.RLIMIT_AS, 24 << 20), (resource.RLIMIT_FSIZE, 2 << 20),
    (resource.RLIMIT_FSIZE, 16 << 10), (resource.RLIMIT_NOFILE, 4)])
def test_resource_limits_cost_no_call(which, value):
    result = preload(life("work=5 workers=2"), **limit(which, value))
    assert summaries(result.stderr) == 1
    assert calls()["work"] == 7 and report()["complete"]


def test_no_file_size_at_all_raises_no_signal():
    result = preload(life("work=5 exit=3"), check=False, **limit(resource.RLIMIT_FSIZE, 0))
    assert result.status == 3
    result = phprof("report", check=False)
    assert result.status == 2 and "missing" in result.stderr


def test_the_tables_take_little_address_space():
    with serving() as server:
        status = Path(f"/proc/{server.pid}/status").read_text()
        assert int(status.split("VmSize:")[1].split()[0]) < 64 << 10
        server.stop()


def test_a_program_that_uses_up_its_descriptors_loses_no_call():
    preload(life("work=1 no-descriptors work=2 workers=3"), QUIET)
    assert calls()["work"] == 6 and report()["complete"]
    assert len(runs()) == 1 and not tables_on_tmpfs()
