"""The manual's commands work, and its links lead somewhere.

A page's ```sh blocks run in order as one script, in an empty folder that holds:
  orders.sql, orders.js, ...   the files of tests/workloads
  app                          Duktape, plain -O2: ./app orders.js
  build, docs, include, tests  links into the checkout, with build on PATH
Some pages need more, which SCENES sets up.
"""
import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import servers
import skips
from harness import BUILD, ROOT, WORKLOADS, run, started, workload
from lives import needs_root
from test_fortran_mpi import AS_ROOT

PAGES = {str(page.relative_to(ROOT)): page.read_text()
         for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def script_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.M | re.S)
    # These would install packages and start the tests again.
    return re.sub(r"^tools/bootstrap (demo|test)\b.*\n", "", "".join(blocks), flags=re.M)


@contextlib.contextmanager
def busy_postgres():
    """systemctl and docker are stand-ins, which only tell its pid."""
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as stack:
        os.chmod(home, 0o777)
        folder = Path.cwd()
        os.chdir(home)
        server = stack.enter_context(servers.postgres())
        os.chdir(folder)
        port = Path(home, "data/postmaster.pid").read_text().split("\n")[3]
        client = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "tester",
                  "PGDATABASE": "postgres"}
        run(["pgbench", "-i", "-q"], client)
        stack.enter_context(started(["pgbench", "-n", "-c", 4, "-R", 400, "-T", 600], client))
        yield {"PGDATA": f"{home}/data"} | {f"BASH_FUNC_{name}%%": f"() {{ echo {server.pid}; }}"
                                            for name in ("systemctl", "docker")}


@contextlib.contextmanager
def cpp_program():
    shutil.copy(workload("json")[0], "shop")
    yield {}


@contextlib.contextmanager
def two_builds():
    """The branch is much faster, so that the gate passes on any machine."""
    for side, flags in (("main", ["-O0"]), ("branch", [])):
        Path(side).mkdir()
        shutil.copy(workload("js", *flags)[0], f"{side}/app")
    yield {"GITHUB_STEP_SUMMARY": "summary.md"}


def mpi_job():
    return contextlib.nullcontext(AS_ROOT | {"OMPI_MCA_rmaps_base_oversubscribe": 1,
                                             "OMPI_MCA_hwloc_base_binding_policy": "none"})


SCENES = {"docs/server.md": busy_postgres, "docs/cpp.md": cpp_program, "docs/ci.md": two_builds,
          "docs/parallel.md": mpi_job}


def needs_of(page):
    return ([needs_root, skips.needs_zydis] * (SCENES.get(page) is busy_postgres)
            + [skips.needs_libsqlite3] * ("sqlite3_" in script_of(page)))


@pytest.mark.parametrize("page", [pytest.param(page, marks=needs_of(page))
                                  for page in filter(script_of, PAGES)])
def test_commands(page):
    shutil.copytree(WORKLOADS, ".", dirs_exist_ok=True)
    shutil.copy(workload("js")[0], "app")
    for folder in (BUILD, ROOT / "docs", ROOT / "include", ROOT / "tests"):
        Path("build" if folder == BUILD else folder.name).symlink_to(folder)
    paths = {"PATH": f"{BUILD}:{os.environ['PATH']}", "LD_LIBRARY_PATH": BUILD,
             "CPATH": ROOT / "include"}
    with SCENES.get(page, lambda: contextlib.nullcontext({}))() as variables:
        result = run(["bash", "-e", "-x", "-c", script_of(page)], paths | variables, timeout=300)
    assert "matched nothing" not in result.stderr


def test_the_manual_stays_short():
    assert sum(len(text.split()) for page, text in PAGES.items() if page != "CHANGELOG.md") < 20_000


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def anchors(text):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(text), re.M)}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text())
