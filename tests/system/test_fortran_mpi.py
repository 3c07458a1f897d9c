"""A Fortran program's MPI calls are counted once each, under their names in C."""
import pytest

from harness import PHPROF, PROGRAMS, cached, calls, report, run
from test_launchers import MPIRUN

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}


def job(mpi, binding, patterns):
    source = PROGRAMS / "mpi_calls.F90"
    folder = cached("mpi_calls", [[f"mpif90.{mpi}", f"-DBINDING={binding}", source]], [source])
    run([*MPIRUN[mpi], "-np", 2, PHPROF, "run", "-q", "-s", patterns, "--", folder / "a.out"],
        AS_ROOT)


@pytest.mark.parametrize("binding", [1, 2, 3])
@pytest.mark.parametrize("mpi", MPIRUN)
def test_each_call_is_counted_once(mpi, binding):
    job(mpi, binding, "MPI_*")
    assert calls() == {"MPI_Init": 2, "MPI_Barrier": 20, "MPI_Allreduce": 2, "MPI_Finalize": 2}
    assert report()["ranks"] == 2


def test_a_binding_s_own_name_chooses_it_too():
    job("mpich", 1, "mpi_barrier_")
    assert calls() == {"MPI_Barrier": 20}


def test_no_rank_is_slowest_where_nothing_was_recorded():
    job("mpich", 1, "absent")
    assert "slowest_rank" not in report()
