"""Debian's nginx: a daemon whose workers run as another user."""
import os
import signal
from pathlib import Path

import pytest

from harness import calls, preload, report, settings
from lives import children, files, needs_root, tables_on_tmpfs, wait_until
from servers import NGINX_WORKERS, fetch, free_port, nginx_command

REQUESTS = 200


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


@needs_root
@pytest.mark.parametrize("clean", [True, False], ids=["stopped", "killed"])
def test_every_workers_calls_are_kept(clean):
    port, pid_file = free_port(), Path("nginx.pid")
    preload(nginx_command(port), settings(symbols="writev", quiet=1))
    wait_until(lambda: pid_file.exists() and pid_file.read_text())
    master = int(pid_file.read_text())
    try:
        wait_until(lambda: len(children(master)) == NGINX_WORKERS)
        family = [master, *children(master)]
        for _ in range(REQUESTS):
            fetch(port)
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
