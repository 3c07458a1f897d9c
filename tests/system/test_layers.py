"""Dependencies point one way, as docs/contributing.md lays them out."""
import re

from harness import ROOT

COLLECTOR = ["base", "elf", "code", "text", "profile", "tables", "settings", "report", "run"]


def includes(top):
    """Pairs of a source under `top` and a header of ours that it includes, as lists of parts."""
    pairs = [(source.relative_to(ROOT).parts, header.split("/"))
             for source in (ROOT / top).rglob("*.[ch]")
             for header in re.findall(r'#include "(\w+/.*)"', source.read_text())]
    assert pairs
    return pairs


def layer(parts):
    return COLLECTOR.index("code" if parts[1] == "arch" else parts[1])


def test_the_library_and_the_command_share_only_the_collector():
    for top in "collector", "shim", "tools":
        assert {header[0] for _, header in includes(top)} <= {top, "collector", "include"}


def test_a_folder_of_the_collector_uses_only_lower_ones():
    assert [pair for pair in includes("collector") if layer(pair[1]) > layer(pair[0])] == []
