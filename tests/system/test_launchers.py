"""The ranks of a job form one run, and two jobs never do."""
import shutil
import statistics
from pathlib import Path

import pytest

from harness import (HOOKS, PROGRAMS, cached, calls, ordinary_user, phprof, preload, report, rows,
                     run)
from lives import life, runs, summaries, tables_on_tmpfs

# Open MPI 5, which has no orted, refuses loopback where the machine has another interface.
LOOPBACK = ["--mca", "oob_tcp_if_include", "lo"] if shutil.which("orted") else []
MPIRUN = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "--mca", "btl", "self,vader", *LOOPBACK],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-localhost", "127.0.0.1"],
}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": 3}
STEP = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 3}
OPEN_MPI_5 = {"PMIX_NAMESPACE": "prterun-box-1@1", "OMPI_COMM_WORLD_SIZE": 3}


def ranks(*paths):
    return sorted(row["rank"] for row in report("--view", "processes", *paths)["processes"])


def copy_solver(mpi):
    source = PROGRAMS / "mpi_imbalance.c"
    folder = cached(mpi, [[f"mpicc.{mpi}", "-O2", HOOKS, source, "-o", "solver"]],
                    [source, PROGRAMS / "clock.h"])
    shutil.copy(folder / "solver", ".")


@pytest.mark.parametrize("mpi", MPIRUN)
def test_real_mpi_jobs(public_folder, mpi):
    copy_solver(mpi)
    mpirun = [*MPIRUN[mpi], "-np", 3]
    for command in ([*mpirun, "./phprof", "run", "./solver"],
                    [*mpirun, "env", f"LD_PRELOAD={public_folder}/libphprof.so", "./solver"],
                    ["./phprof", "run", "--", *mpirun, "./solver"]):
        result = run(command, {"HOME": public_folder, "TMPDIR": public_folder}, **ordinary_user())
        assert summaries(result.stderr) == 1
        assert calls()["work"] == 6 and ranks() == [0, 1, 2]
    assert len(runs()) == 3 and not tables_on_tmpfs()


@pytest.mark.parametrize("flags", [[], ["-s", "MPI_*"]])
def test_an_mpi_job_shows_its_imbalance(public_folder, flags):
    copy_solver("openmpi")
    result = run([*MPIRUN["openmpi"], "-np", 3, "./phprof", "run", *flags, "./solver", 500_000],
                 {"HOME": public_folder, "TMPDIR": public_folder}, **ordinary_user())
    _, inside, outside = zip(*sorted([*map(int, line.split())]
                                     for line in result.stdout.splitlines()))
    work = rows()["work"]
    for key, figure in (("min", min), ("mean", statistics.mean), ("max", max)):
        assert figure(inside) * 0.998 <= work[f"rank_{key}_ns"] <= figure(outside) * 1.002
    assert work["slowest_rank"] == inside.index(max(inside))
    assert f"The slowest of 3 ranks is rank {work['slowest_rank']}" in phprof("report").stdout


@pytest.mark.parametrize("rank, first, second", [
    ("SLURM_PROCID", {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0},
     {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 1}),
    ("PMI_RANK", {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0},
     {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_RESTART_COUNT": 1}),
    ("PMIX_RANK", {"PMIX_NAMESPACE": "../a@1"}, {"PMIX_NAMESPACE": "../a@2"}),
    ("PMI_RANK", {}, {}),
    ("SLURM_PROCID", STEP, STEP),
    ("SLURM_PROCID", STEP | {"SLURM_PTY_PORT": 4000}, STEP | {"SLURM_PTY_PORT": 4000}),
    ("FLUX_TASK_RANK", {"FLUX_JOB_ID": "ƒ2"}, {"FLUX_JOB_ID": "ƒ2"}),
    ("OMPI_COMM_WORLD_RANK", OPEN_MPI_5 | {"PMIX_SERVER_URI2": 1},
     OPEN_MPI_5 | {"PMIX_SERVER_URI2": 2}),
    ("RANK", TORCHRUN, TORCHRUN),
    ("RANK", {"TORCHELASTIC_RUN_ID": "a", "TORCHELASTIC_ERROR_FILE": "/x/attempt_0/error.json"},
     {"TORCHELASTIC_RUN_ID": "a", "TORCHELASTIC_ERROR_FILE": "/y/attempt_0/error.json"}),
    ("RANK", TORCHRUN | {"SLURM_PROCID": 0, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}, TORCHRUN),
])
def test_jobs_by_their_variables(rank, first, second):
    for count, job in enumerate((first, second), 1):
        printed = [summaries(preload(life(f"work={count}"), job | {rank: number}).stderr)
                   for number in (2, 1, 0)]
        assert printed == [0, 0, 1]
        assert calls()["work"] == 3 * count and ranks() == [0, 1, 2]
    assert len(runs()) == 2


@pytest.mark.parametrize("job, name", [
    ({"SLURM_PROCID": 0, "SLURM_JOB_ID": 812, "SLURM_STEP_ID": 3}, "slurm-812.3"),
    (STEP | {"PMI_RANK": 0, "PALS_RANKID": 0, "PALS_APID": "7.0"}, "slurm-7.0"),
    (STEP | {"PMI_RANK": 0, "I_MPI_HYDRA_UUID": "a4-5c"}, "intelmpi-a4-5c"),
    ({"PMI_RANK": 0, "FLUX_TASK_RANK": 0, "FLUX_JOB_ID": "ƒ3ETx", "PALS_APID": 9}, "flux-3ETx"),
    ({"PALS_RANKID": 0, "PALS_APID": "9d-1e"}, "pals-9d-1e"),
    ({"PMIX_RANK": 0, "PMIX_NAMESPACE": "x", "PALS_APID": "9d-1e"}, "pals-9d-1e")])
def test_the_job_names_the_run(job, name):
    preload(life(), job)
    assert runs() == [Path("phprof.out", name)] and ranks() == [0]


@pytest.mark.parametrize("shell", [
    {}, {"SLURM_STEP_ID": 4294967290, "SLURM_NTASKS": 8},
    {"SLURM_STEP_ID": 0, "SLURM_NTASKS": 1, "SLURM_PTY_PORT": 4000}])
def test_the_commands_of_slurms_shells_are_ordinary_runs(shell):
    for _ in range(2):
        preload(life("work=1"), {"SLURM_PROCID": 0, "SLURM_JOB_ID": 812} | shell)
    assert [path.name.endswith("-life") for path in runs()] == [True, True]


def test_open_mpi_5_jobs_in_two_containers_at_once():
    for rank, port in ((0, 1), (0, 2), (1, 2), (1, 1), (2, 1), (2, 2)):
        preload(life(f"work={port}"), OPEN_MPI_5 | {
            "OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_LOCAL_SIZE": 3,
            "PMIX_SERVER_URI2": f"prterun-box-1@0.0;tcp4://127.0.0.1:{port}"})
    assert sorted(calls(path)["work"] for path in runs()) == [3, 6]


def test_a_restarted_torchrun_worker_stays_in_its_job():
    for attempt in range(2):
        preload(life("work=1"), TORCHRUN | {
            "RANK": 0, "TORCHELASTIC_ERROR_FILE": f"/logs/none_x/attempt_{attempt}/0/error.json"})
    assert len(runs()) == 1 and calls()["work"] == 2
