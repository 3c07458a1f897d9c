"""What the tests of reports and exports share: a program with a known tree, and ways to read it."""
import json
from collections import defaultdict

from harness import HOOKS, PROGRAMS, build, phprof, report

ESTIMATED = PROGRAMS.parent / "released" / "version1.phprof"
HOSTILE = ["</script>", "=1+1", "a;b", 'x,"y"', "two\nlines", "日本語", "bad\udcff",
           "\x1b[2J\x1b]0;t\x07"]


def orchard(clang=False):
    return build("orchard.c", PROGRAMS / "orchard_other.c", HOOKS, "-D_GNU_SOURCE", clang=clang)


def line_with(code, source="orchard.c"):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if code in line)


def line_of(comment, source="orchard.c"):
    return line_with(f"/* {comment} */", source)


def view(name, *arguments):
    return report("--view", name, *arguments)["functions" if name == "flat" else name]


def text(*arguments, **variables):
    return phprof("report", *arguments, env={"COLUMNS": "", "LC_ALL": "C.UTF-8"} | variables).stdout


def trace_events(*arguments):
    """The exported trace, with each beginning and its end as one event that has a `dur`."""
    trace = json.loads(phprof("export", "--format", "trace", *arguments).stdout)["traceEvents"]
    stacks = defaultdict(list)
    for event in trace:
        stack = stacks[event["pid"], event["tid"]]
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            begun = stack.pop()
            assert begun["name"] == event["name"] and begun["ts"] < event["ts"]
            begun["dur"] = round(event["ts"] - begun["ts"], 3)
    assert not any(stacks.values())
    return [event for event in trace if event["ph"] != "E"]


def spans():
    """The calls and regions on the timeline, each thread's in the order in which they began."""
    return [event for event in trace_events() if event["ph"] == "B"]
