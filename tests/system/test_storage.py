"""A run's budget on /dev/shm, folding, moved runs, and processes that are given twice."""
import json
import shutil
from pathlib import Path

import pytest

from harness import HOOKS, LIBRARY, build, calls, phprof, preload, report, settings
from lives import life, needs_root, runs, serving, with_own_mounts

QUIET = settings(quiet=1)
LAUNCHES = ["profiled", "phprof run --"]
USED_KIB = "df -k --output=used /dev/shm | tail -1"
SEGMENTS = "tail -n +2 /proc/sysvipc/shm | wc -l"


def in_container(script, size="64m"):
    set_up = f"mount -o remount,size={size} /dev/shm; export PHPROF_QUIET=1\n"
    return with_own_mounts(set_up + script)


def crowd(story):
    return f"{build('stopped_workers.c', HOOKS)} {story}"


def numbers(result):
    return [int(word) for word in result.stdout.split()]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_killed_processes_keep_within_a_quarter_of_tmpfs_and_lose_nothing(launch):
    result = in_container(f"""
        PHPROF_TIMELINE=30000 {launch} {crowd("40 30000")}
        phprof report >/dev/null; {USED_KIB}; {SEGMENTS}""", size="16m")
    peak_kib, left_kib, segments = numbers(result)
    assert 0 < peak_kib <= 4096 and (left_kib, segments) == (0, 0)
    assert calls()["work"] == 40 * 30000
    assert not [note for note in report()["notes"] if "could not grow" in note or "missing" in note]


@needs_root
def test_without_segments_a_small_tmpfs_is_passed_over():
    result = in_container(f"""
        echo 0 >/proc/sys/kernel/shmmni
        PHPROF_TIMELINE=30000 profiled {crowd("10 30000")}""", size="16m")
    assert numbers(result) == [0] and calls()["work"] == 10 * 30000


@pytest.mark.parametrize("rule, segments", [
    ("shmget kill", 0), ("shmat kill", 0), ("shmdt kill", 0), ("shmctl kill", 0),
    ("shmctl trap", 0), ("shmget errno", 0), ("reboot kill", 1)])
def test_an_inherited_filter_decides_whether_segments_are_used(rule, segments):
    filtered = f"{build('forbid_call.c')} {rule}"
    result = in_container(f"""
        head -c 20M /dev/zero >/dev/shm/programs
        ulimit -c $(ulimit -H -c)
        {filtered} env LD_PRELOAD={LIBRARY} $LIFE work=5 raise=9 || echo $?
        {SEGMENTS}
        {filtered} $PHPROF report >/dev/null""")
    assert numbers(result) == [128 + 9, segments] and calls()["work"] == 5
    assert not list(Path().glob("core*"))


def test_asking_a_filter_leaves_a_new_pid_namespace_to_the_program():
    result = in_container(f"""
        {build('forbid_call.c')} reboot kill unshare --pid \\
            env LD_PRELOAD={LIBRARY} sh -c 'sh -c "echo \\$\\$"; true'""")
    assert numbers(result) == [1]


def test_a_profile_outlasts_the_empty_file_that_was_spooled_for_it():
    in_container("""
        export PHPROF_RUN=run; mkdir -p phprof.out/run; mkfifo in out
        mount -t tmpfs -o nr_inodes=2 tmpfs phprof.out/run; touch phprof.out/run/filler
        (ulimit -f 200; profiled $LIFE work=5 serve) <in >out &
        exec 3>in 4<out; read pid <&4
        ls /dev/shm/phprof-*/*.phprof
        mount -o remount,nr_inodes=100 phprof.out/run
        exec 3>&-; wait
        phprof report --format json >report""")
    assert json.loads(Path("report").read_text())["functions"][0]["calls"] == 5


@needs_root
def test_a_killed_child_that_could_make_no_file_at_all_is_reported_missing():
    in_container("""
        (ulimit -f 200; profiled $LIFE nobody workers=2 killed=1)
        phprof report --format json >report""")
    whole = json.loads(Path("report").read_text())
    assert whole["functions"][0]["calls"] == 2 and not whole["complete"]
    assert whole["processes"] == 4 and sum("missing" in note for note in whole["notes"]) == 1


def test_the_programs_own_files_do_not_count_against_the_budget():
    result = in_container(f"""
        head -c 40M /dev/zero >/dev/shm/programs
        profiled $LIFE work=5 raise=9 || ls /dev/shm | wc -l; {USED_KIB}
        phprof report >/dev/null""")
    files, used_kib = numbers(result)
    assert files == 2 and used_kib <= 40 * 1024 + 64 and calls()["work"] == 5


def test_a_sandbox_stocks_up_outside_a_small_tmpfs():
    result = in_container(f"profiled $LIFE sandbox work=5; {USED_KIB}; phprof report >/dev/null")
    assert numbers(result)[0] < 1024 and calls()["work"] == 5


def test_a_segment_whose_file_was_deleted_is_removed():
    result = in_container(f"""
        head -c 20M /dev/zero >/dev/shm/programs
        profiled $LIFE work=5 raise=9 || {SEGMENTS}
        rm /dev/shm/phprof-*; profiled $LIFE; {SEGMENTS}""")
    assert numbers(result) == [1, 0]


def test_another_namespaces_segment_of_the_same_id_is_left_alone():
    result = in_container(f"""
        head -c 20M /dev/zero >/dev/shm/programs
        PHPROF_OUTPUT=first profiled $LIFE work=5 raise=9 || true
        unshare --ipc sh -c '
            LD_PRELOAD={LIBRARY} PHPROF_OUTPUT=second $LIFE work=7 raise=9
            $PHPROF report first 2>refusal; $PHPROF report second' >/dev/null
        phprof report first >/dev/null; {SEGMENTS}""")
    assert "System V" in Path("refusal").read_text() and numbers(result) == [0]
    assert (calls("first")["work"], calls("second")["work"]) == (5, 7)


@needs_root
def test_a_containers_segment_is_read_from_outside():
    result = in_container(f"""
        mkfifo in out
        unshare --mount --ipc sh -c '
            mount -t tmpfs -o size=1m tmpfs /dev/shm; head -c 500K /dev/zero >/dev/shm/programs
            LD_PRELOAD={LIBRARY} exec $LIFE work=5 serve' <in >out &
        exec 3>in 4<out; read pid <&4
        phprof report --format json $pid
        exec 3>&-; wait""")
    assert json.loads(result.stdout)["functions"][0]["calls"] == 5


def test_children_that_lodge_in_their_parents_tables_share_its_segment():
    Path("jail").mkdir()
    in_container("""
        PHPROF_TIMELINE=10000 profiled $LIFE work=1 chroot=jail workers=40 work=2
        phprof report >/dev/null""", size="8m")
    assert calls()["work"] == 43 and report()["complete"]


def test_a_process_that_execs_without_end_is_folded():
    preload(life("work=1 again=2500"), QUIET)
    assert calls()["work"] == 2501 and report()["processes"] == 2501
    assert len(list(runs()[0].iterdir())) < 2400


@pytest.mark.parametrize("story", [
    "workers=3000", "killed=3000", pytest.param("nobody workers=3000", marks=needs_root),
    pytest.param("nobody killed=3000", marks=needs_root),
    pytest.param("demoted=3000", marks=needs_root)])
def test_endless_children_are_folded_and_counted(story):
    result = in_container(f"""
        profiled $LIFE {story} exec env -u LD_PRELOAD sh -c "{USED_KIB}"
        phprof report >/dev/null; {USED_KIB}""")
    while_running_kib, left_kib = numbers(result)
    assert while_running_kib <= 16 * 1024 and left_kib == 0
    whole, rows = report(), report("--view", "processes")["processes"]
    assert calls()["work"] == 3000 and whole["processes"] == 3001
    assert whole["complete"] == ("killed" not in story)
    assert sum(row["folded"] or 1 for row in rows) == 3001
    assert sum(row["calls"] for row in rows) == 3000
    assert rows[0]["pid"] and 500 < len(rows) < 2900 and len(list(runs()[0].iterdir())) < 2900


def test_a_reader_beside_folds_neither_loses_nor_doubles():
    with serving(life("serve") + ["workers=4000"], QUIET | {"LD_PRELOAD": LIBRARY}) as server:
        server.process.stdin.close()
        seen = 0
        while server.process.poll() is None:
            now = report()
            count = sum(row["calls"] for row in now["functions"])
            assert seen <= count and now["processes"] - count in (1, 2), now["notes"]
            seen = count
    assert calls()["work"] == 4000


def add_to_job(story):
    preload(life(story), QUIET | settings(run="job"))


def test_a_fold_that_was_killed_before_it_removed_its_batch_doubles_nothing():
    add_to_job("workers=1030")
    [run], total, saved = runs(), 1030, {}
    while not any(not path.exists() for path in list(saved)[-3:]):
        saved |= {path: path.read_bytes() for path in sorted(set(run.glob("2*")) - set(saved))}
        add_to_job("workers=1")
        total += 1
    [folded] = run.glob("folded-*")
    (run / (folded.name.rsplit("-", 2)[0] + ".busy")).touch()
    batch = [path for path in saved if not path.exists()]
    for path in batch:
        path.write_bytes(saved[path])
    assert calls()["work"] == total
    add_to_job("workers=2500")
    assert calls()["work"] == total + 2500 and not any(path.exists() for path in batch)


def killed_run(output="phprof.out"):
    return f"PHPROF_OUTPUT={output} profiled $LIFE work=4 child work=1 raise=9 end raise=9 || true"


SWEEP = "PHPROF_OUTPUT=other profiled $LIFE"


@pytest.mark.parametrize("move", [
    f"mv disk/out moved; {SWEEP}", "mv disk/out moved", f"mv disk/out disk/new; {SWEEP}",
    f"cp -r disk/out copy; mv disk/out disk/new; {SWEEP}; phprof report copy; ln -s copy moved",
    f"mkdir hidden; mount --bind hidden disk; {SWEEP}; umount disk"],
    ids=["to-other-disk", "to-other-disk-unswept", "renamed", "copied", "unmounted"])
def test_a_run_that_is_not_where_it_was_keeps_its_figures(move):
    in_container(f"""
        mkdir disk; mount -t tmpfs tmpfs disk
        {killed_run("disk/out")}
        {move}
        for folder in moved disk/out disk/new; do
            [ ! -e $folder ] || phprof report --format json $folder >"report-${{folder#*/}}"
        done""")
    reports = [json.loads(path.read_text()) for path in Path().glob("report-*")]
    assert reports and all(one["functions"][0]["calls"] == 5 for one in reports)
    assert not Path("moved").exists() or calls("moved")["work"] == 5


def test_profiles_of_a_deleted_run_are_small_and_expire():
    result = in_container(f"""
        {killed_run()}; rm -r phprof.out; {SWEEP}; {USED_KIB}
        touch -d '29 days ago' /dev/shm/*; {SWEEP}; {USED_KIB}
        touch -d '31 days ago' /dev/shm/*; {SWEEP}; ls /dev/shm | wc -l""")
    first, later, last = numbers(result)
    assert 0 < first == later <= 128 and last == 0


@needs_root
def test_tables_that_cannot_be_finished_expire_from_when_they_were_found_dead():
    result = in_container(f"""
        {killed_run()}; chown nobody /dev/shm/*
        touch -d '31 days ago' /dev/shm/*; {SWEEP}; {SWEEP}; ls /dev/shm | wc -l
        touch -d '31 days ago' /dev/shm/*; {SWEEP}; ls /dev/shm | wc -l""")
    assert numbers(result) == [2, 0]


def test_a_program_that_walks_its_folder_meets_only_small_files_that_stay():
    Path("source").mkdir()
    phprof("run", "-q", "-s", "nothing_*,malloc", "--", "sh", "-ec", """
        cp -rL . ../copy
        for i in 1 2 3 4 5 6 7 8; do find . ! -type d | (true; xargs cat) >/dev/null; done""",
           cwd="source")
    assert sum(path.stat().st_size for path in Path("copy").rglob("*")) < 1 << 20


@pytest.fixture(name="parts")
def three_processes():
    preload(life("work=1 child work=10 end child work=100 end"), QUIET)
    return sorted(runs()[0].iterdir())


def test_a_process_counts_once_however_it_is_given(parts):
    run = runs()[0]
    shutil.copytree(run, "copy")
    phprof("merge", *parts[:2], "-o", "two.phprof")
    phprof("merge", run, "-o", "all.phprof")
    for inputs in ([run, run], [run, "copy"], [*parts, run], ["two.phprof", "all.phprof"],
                   [run, "two.phprof"], ["all.phprof", parts[1], "copy", "two.phprof"]):
        assert calls(*inputs)["work"] == 111 and report(*inputs)["processes"] == 3
    shutil.copy("all.phprof", run)
    assert calls()["work"] == 111


def test_inputs_that_cannot_be_separated_are_refused(parts):
    phprof("merge", *parts[:2], "-o", "left.phprof")
    phprof("merge", *parts[1:], "-o", "right.phprof")
    result = phprof("report", "left.phprof", "right.phprof", check=False)
    assert result.status == 2 and "left.phprof and right.phprof" in result.stderr.replace(
        "right.phprof and left.phprof", "left.phprof and right.phprof")
    assert calls("left.phprof", "right.phprof", parts[0], parts[2])["work"] == 111


def test_the_later_state_of_a_process_counts():
    with serving() as server:
        server.work(5)
        phprof("merge", "-o", "early.phprof")
        server.work(6)
        server.stop()
    assert calls("early.phprof", "phprof.out")["work"] == 11


def test_a_folded_run_counts_once_or_is_refused():
    add_to_job("workers=1020")
    shutil.copytree(runs()[0], "start")
    add_to_job("workers=2500")
    phprof("merge", "-o", "all.phprof")
    shutil.copytree(runs()[0], "copy")
    assert calls("all.phprof", "phprof.out", "copy", "start")["work"] == 3520
    add_to_job("workers=2500")
    result = phprof("report", "all.phprof", "phprof.out", check=False)
    assert result.status == 2 and "all.phprof" in result.stderr and "job" in result.stderr


def test_diff_takes_no_copy_for_a_repeat():
    for side in "base", "new":
        preload(life("work=3"), QUIET | settings(output=side))
    before = phprof("diff", "base", "new", "--format", "json").stdout
    shutil.copytree(runs("base")[0], "base/copy")
    assert phprof("diff", "base", "new", "--format", "json").stdout == before
