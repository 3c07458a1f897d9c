"""The manual's commands work, and its links lead somewhere.

A page's ```sh blocks run in order as one script, in an empty folder that holds:
  orders.sql, orders.js, ...   the files of tests/workloads
  app                          Duktape, plain -O2: ./app orders.js
  build, docs, include, tests  links into the checkout, with build on PATH
"""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, WORKLOADS, run, workload

PAGES = {str(page.relative_to(ROOT)): page.read_text()
         for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}


def script_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[page], re.M | re.S)
    # These would install packages and start the tests again.
    return re.sub(r"^tools/bootstrap (demo|test)\b.*\n", "", "".join(blocks), flags=re.M)


@pytest.mark.parametrize("page", filter(script_of, PAGES))
def test_commands(page):
    shutil.copytree(WORKLOADS, ".", dirs_exist_ok=True)
    shutil.copy(workload("js")[0], "app")
    for folder in (BUILD, ROOT / "docs", ROOT / "include", ROOT / "tests"):
        Path("build" if folder == BUILD else folder.name).symlink_to(folder)
    paths = {"PATH": f"{BUILD}:{os.environ['PATH']}", "LD_LIBRARY_PATH": BUILD,
             "CPATH": ROOT / "include"}
    run(["bash", "-e", "-x", "-c", script_of(page)], paths, timeout=300)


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
