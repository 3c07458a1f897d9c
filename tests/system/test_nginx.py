"""Debian's nginx: a daemon whose workers run as another user."""
import http.client
import os
import signal
import socket
from pathlib import Path

import pytest

from harness import calls, preload, report, settings
from lives import files, needs_root, tables_on_tmpfs, wait_until

REQUESTS, WORKERS = 200, 2
CONFIGURATION = """
user nobody nogroup; worker_processes {workers}; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port} reuseport; location / {{ return 200 "hello"; }} }}
}}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def fetch(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", "/")
    body = connection.getresponse().read()
    connection.close()
    return body


@needs_root
@pytest.mark.parametrize("clean", [True, False], ids=["stopped", "killed"])
def test_every_workers_calls_are_kept(clean):
    port, pid_file = free_port(), Path("nginx.pid")
    Path("nginx.conf").write_text(CONFIGURATION.format(workers=WORKERS, port=port))
    preload(["/usr/sbin/nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log"],
            settings(symbols="writev", quiet=1))
    wait_until(lambda: pid_file.exists() and pid_file.read_text())
    master = int(pid_file.read_text())
    try:
        wait_until(lambda: len(children(master)) == WORKERS)
        family = [master, *children(master)]
        assert all(fetch(port) == b"hello" for _ in range(REQUESTS))
        assert calls()["writev"] == REQUESTS
        if clean:
            os.kill(master, signal.SIGQUIT)
            wait_until(lambda: not is_running(master))
    finally:
        if is_running(master):
            os.killpg(master, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, family)))
    assert calls()["writev"] == REQUESTS and report()["complete"] == clean
    assert set(files()) == {".phprof"} and not tables_on_tmpfs()
