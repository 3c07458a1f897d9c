"""Runs pytest under Debian's arm64 kernel in qemu-system, for what needs ptrace.

Usage: guest.py ROOT ARGUMENT..., with TEST_AARCH64 and TEST_CPU set as for machine.py. ROOT holds
the kernel and Python for arm64. The guest has no compiler, so it gets PROGRAMS ready built.
"""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import machine

PROGRAMS = [["restless.cpp"], ["restless.cpp", "-static"], ["requests.c"], ["forbid_call.c"],
            ["restless_plugin.c", "-shared", "-fPIC"]]
# The kernel halts when this ends, and so qemu does.
INIT = """#!/bin/bash
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm; mount -t tmpfs tmpfs /dev/shm; chmod 1777 /tmp
cd /phprof && PATH=/usr/sbin:/usr/bin:/sbin:/bin python3 tests/guest.py
"""
PASSED = "The guest's tests passed."


def fill(root, arguments):
    project = root / "phprof"
    shutil.rmtree(project, ignore_errors=True)
    for folder in (project / "build", root / "proc", root / "sys", root / "dev", root / "tmp"):
        folder.mkdir(parents=True, exist_ok=True)
    shutil.copytree(harness.ROOT / "tests", project / "tests")
    for product in ("phprof", "libphprof.so"):
        shutil.copy(machine.CROSS_BUILD / product, project / "build")
    built = {" ".join(words): harness.build(*words) for words in PROGRAMS}
    for program in built.values():
        shutil.copytree(program.parent, project / program.parent.name)
    (project / "job.json").write_text(json.dumps({
        "arguments": arguments,
        "programs": {key: f"{path.parent.name}/{path.name}" for key, path in built.items()}}))
    (root / "etc/passwd").write_text("nobody:x:65534:65534::/:\n")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    # Compiling these in the guest would take longer than the tests.
    subprocess.run([sys.executable, "-m", "compileall", "-qq", *root.glob("usr/lib/python3*")])


def boot(root):
    image = root.with_suffix(".cpio")
    with open(image, "wb") as file:
        subprocess.run("find . ! -path '*/lib/modules/*' ! -path './usr/share/*' ! -name '*.a' |"
                       "cpio -o -H newc -R 0:0 --quiet", shell=True, cwd=root, stdout=file,
                       check=True)
    [kernel] = root.glob("boot/vmlinuz-*")
    rounds = os.environ.get("TEST_ATTACH_ROUNDS", 2)
    command = ["qemu-system-aarch64", "-M", "virt", "-cpu", machine.SYSTEM_CPU, "-smp", "2",
               "-m", "2G", "-nic", "none", "-nographic", "-no-reboot",
               "-kernel", kernel, "-initrd", image,
               "-append", f"console=ttyAMA0 loglevel=0 panic=-1 TEST_ATTACH_ROUNDS={rounds}"]
    passed = False
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as qemu:
        for line in qemu.stdout:
            print(line, end="", flush=True)
            passed |= line.strip() == PASSED
    return passed


def test_inside():
    import pytest
    job = json.loads(Path("job.json").read_text())
    harness.build = lambda *words: harness.ROOT / job["programs"][" ".join(words)]
    if not pytest.main(["--color=no", *job["arguments"]]):
        print(PASSED, flush=True)


if __name__ == "__main__" and machine.CROSS_BUILD:
    fill(Path(sys.argv[1]), sys.argv[2:])
    sys.exit(not boot(Path(sys.argv[1])))
elif __name__ == "__main__":
    test_inside()
