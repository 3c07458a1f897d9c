"""PostgreSQL, whose parallel queries need /dev/shm, in the 64 MiB that a container has."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import skips
from harness import LIBRARY, calls, report
from lives import needs_root, with_own_mounts

CLIENTS, TRANSACTIONS, ROWS = 18, 10, 100000
JOIN = ("set parallel_setup_cost = 0; set parallel_tuple_cost = 0; set enable_mergejoin = off; "
        "set min_parallel_table_scan_size = 0; "
        "select count(*) from pgbench_accounts a join pgbench_accounts b using (aid);")


@pytest.fixture(name="home")
def folder_of_nobody():
    """A short path, for the socket's sake, that an ordinary user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        shutil.copy(LIBRARY, folder)
        yield Path(folder)


@needs_root
@pytest.mark.parametrize("choice", [
    "PHPROF_SYMBOLS='*'", pytest.param("PHPROF_PATCH='*@*'", marks=skips.needs_zydis)])
def test_queries_work_and_phprof_keeps_to_its_quarter(home, choice):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    result = with_own_mounts(f"""
        mount -o remount,size=64m /dev/shm; cd {home}
        export PATH={programs}:$PATH PGHOST={home} PGDATABASE=postgres PGUSER=nobody LC_ALL=C
        user() {{ setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }}
        user initdb --no-sync -D data >log
        trap 'user pg_ctl -D data -m immediate stop >>log 2>&1 || true' EXIT
        user env LD_PRELOAD={home}/libphprof.so PHPROF_QUIET=1 {choice} postgres -D data \\
            -k {home} -h '' -F -c jit=off -c autovacuum=off 2>>log &
        until pg_isready -q; do kill -0 $!; sleep 0.1; done
        pgbench -i -q 2>>log
        echo '{JOIN}' >join.sql
        echo '\\! du -ck /dev/shm/phprof-* 2>/dev/null | tail -1 | cut -f1' >>join.sql
        pgbench -n -c {CLIENTS} -T 600 -R 20 >>log 2>&1 & load=$!
        pgbench -n -c {CLIENTS} -t {TRANSACTIONS} | grep 'actually processed'
        psql -qAt -v ON_ERROR_STOP=1 -f join.sql
        kill $load; user pg_ctl -D data stop >>log; wait
        mv phprof.out {os.getcwd()}; cd {os.getcwd()}; phprof report >/dev/null""", timeout=300)
    processed, joined, used_kib = result.stdout.splitlines()
    assert processed.endswith(f"{CLIENTS * TRANSACTIONS}/{CLIENTS * TRANSACTIONS}")
    assert int(joined) == ROWS and 0 < int(used_kib) <= 16 * 1024
    assert report()["complete"] and report()["processes"] > 2 * CLIENTS
    assert calls()["epoll_wait"] > CLIENTS * TRANSACTIONS
