"""Real servers on loopback. Each yields its first process and a way to make checked requests."""
import contextlib
import http.client
import os
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import ordinary_user, run, started
from lives import children, wait_until

NGINX, NGINX_WORKERS = "/usr/sbin/nginx", 2
NGINX_CONFIGURATION = """
user nobody nogroup; worker_processes {workers}; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port} reuseport; location / {{ return 200 "hello"; }} }}
}}"""


@dataclass
class Service:
    pid: int
    request: Callable[[], None]  # on a new connection


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def nginx_command(port):
    Path("nginx.conf").write_text(NGINX_CONFIGURATION.format(workers=NGINX_WORKERS, port=port))
    first_log = ["-e", "error.log"] * ("-e filename" in run([NGINX, "-h"]).stderr)
    return [NGINX, "-p", Path.cwd(), "-c", "nginx.conf", *first_log]


def fetch(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request("GET", "/")
        assert client.getresponse().read() == b"hello"


@contextlib.contextmanager
def nginx():
    port = free_port()
    with started([*nginx_command(port), "-g", "daemon off;"]) as master:
        wait_until(lambda: len(children(master.pid)) == NGINX_WORKERS)
        yield Service(master.pid, lambda: fetch(port))


@contextlib.contextmanager
def redis():
    port = free_port()

    def request():
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(b"INCR visits\r\n")
            assert client.recv(64).startswith(b":")

    with started(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                 stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: is_listening(port))
        yield Service(server.pid, request)


@contextlib.contextmanager
def postgres():
    """Needs a folder that any user can write."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    port, user = free_port(), ordinary_user()
    client = ["-h", "127.0.0.1", "-p", port, "-U", "tester", "-d", "postgres"]

    def request():
        assert run([programs / "psql", "-XAt", *client, "-c", "select 6 * 7"]).stdout == "42\n"

    run([programs / "initdb", "--no-sync", "-U", "tester", "-D", "data"], {"LC_ALL": "C"}, **user)
    with started([programs / "postgres", "-D", "data", "-k", "", "-h", "127.0.0.1", "-p", port,
                  "-F", "-c", "autovacuum=off"], {"LC_ALL": "C"}, stderr=subprocess.DEVNULL,
                 **user) as server:
        try:
            wait_until(lambda: not run([programs / "pg_isready", *client], check=False).status)
            yield Service(server.pid, request)
        finally:
            os.kill(server.pid, signal.SIGQUIT)
            server.wait()
