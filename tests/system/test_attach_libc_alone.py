"""Before glibc 2.34, a process may have neither libpthread nor libdl. See `make test-dist`."""
import re
from pathlib import Path

import machine
import skips
from attaching import answering, attached, changed_code, counts
from harness import PROGRAMS, cached


@skips.needs_zydis
def test_a_process_with_only_libc_is_attached_to():
    source = PROGRAMS / "plain_answers.c"
    compiler = [word for word in machine.compiler("gcc") if "-lpthread" not in word]
    folder = cached(source.stem, [[*compiler, "-O2", source, "-o", "main"]], [source])
    own_glibc = {"LD_LIBRARY_PATH": machine.DIST / "sysroot/lib64"} if machine.DIST else {}
    with answering([folder / "main"], env=own_glibc) as program:
        assert not re.search("libpthread|libdl", Path(f"/proc/{program.pid}/maps").read_text())
        for calls in (30, 7):
            with attached(program.pid, "-p", "known_work", "-s", "getppid") as command:
                program.ask(f"work {calls}")
            assert counts(command.report()) == {"known_work": calls, "getppid": calls}
            assert not changed_code(program.pid)
