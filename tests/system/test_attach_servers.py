"""phprof attach on real servers, under load."""
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import servers
import skips
from attaching import ROUNDS, attached, changed_code, counts
from lives import needs_root, tables_on_tmpfs

REQUESTS, CLIENTS = 20, 2
# A choice, and the function that each request calls once.
SERVERS = {"nginx": (["-s", "writev", "-p", "ngx_http_*"], "ngx_http_process_request"),
           "redis": (["-s", "write", "-p", "*Command"], "incrCommand"),
           "postgres": (["-s", "recv", "-p", "Exec*"], "ExecutorRun")}


@contextlib.contextmanager
def under_load(service):
    is_over = threading.Event()

    def client():
        while not is_over.wait(0.001):
            service.request()

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            yield
        finally:
            is_over.set()
        for each in clients:
            each.result()


@needs_root
@pytest.mark.parametrize("name", SERVERS)
@skips.needs_zydis
def test_no_request_fails_and_counts_are_exact(public_folder, name):
    choice, function = SERVERS[name]
    with getattr(servers, name)() as service:
        with under_load(service):
            for round_number in range(ROUNDS):
                with attached(service.pid, *(choice if round_number % 2 else [])):
                    service.request()
        with attached(service.pid, *choice) as command:
            for _ in range(REQUESTS):
                service.request()
        assert counts(command.report())[function] == REQUESTS
        assert command.report()["complete"]
        assert not changed_code(service.pid) and not tables_on_tmpfs()
