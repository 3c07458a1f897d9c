"""tools/bootstrap never removes a package. apt, sudo and make are stand-ins here."""
import os
import platform
import shutil
from pathlib import Path

from harness import ROOT, run

# An apt on a machine where two packages conflict with installed ones. It logs each real install.
APT_GET = """
case " $* " in
*" -s "*)
    case " $* " in *" libunwind-dev "*) echo "Remv libc++-dev [14]" ;; esac
    case " $* " in *" clashing "*) echo "Remv precious [1]" ;; esac ;;
*" download "*) cp "$HOME/headers.deb" . ;;
*" install "*) echo "$@" >> "$HOME/installs" ;;
esac"""
STAND_INS = {"apt-get": APT_GET, "apt-cache": "echo 'Candidate: 1'", "sudo": 'exec "$@"',
             "make": "echo built"}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(0o755)


def bootstrap():
    return run(["tools/bootstrap", "build"],
               {"HOME": Path.cwd(), "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"})


def prepare(*packages):
    shutil.copytree(ROOT / "tools/packages", "tools/packages")
    shutil.copy(ROOT / "tools/bootstrap", "tools")
    write("tools/packages/build.txt", "".join(f"{line}\n" for line in packages))
    write("tools/packages/patching.txt", "")
    for name, script in STAND_INS.items():
        write(f"bin/{name}", f"#!/bin/sh\n{script}\n")


def test_a_conflicting_package_is_named_and_left_out():
    prepare("clashing no-such-command", "harmless no-such-command")
    assert "clashing conflicts with precious" in bootstrap().stderr
    installed = Path("installs").read_text().split()
    assert {"--no-remove", "harmless"} <= set(installed) and "clashing" not in installed


def test_the_headers_of_libunwind_are_unpacked_beside_those_of_llvm():
    prepare("libunwind-dev libunwind-proof.h")
    write("package/DEBIAN/control", "Package: headers\nVersion: 1\nArchitecture: all\n")
    for header in ("libunwind-proof.h", "unwind.h"):
        write(f"package/usr/include/machine/{header}", "")
    run(["dpkg-deb", "--nocheck", "--build", "package", "headers.deb"])
    result = bootstrap()
    assert "libunwind-dev conflicts with libc++-dev" in result.stderr and "built" in result.stdout
    assert os.listdir(f"build/headers/{platform.machine()}") == ["libunwind-proof.h"]
    installed = Path("installs").read_text().split()
    assert "libunwind8" in installed and "libunwind-dev" not in installed
    assert bootstrap().stdout == "built\n"
