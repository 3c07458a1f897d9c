"""What the tests of reports and exports share: a program with a known tree, and ways to read it."""
from harness import HOOKS, PROGRAMS, build, phprof, report

HOSTILE = ["</script>", "=1+1", "a;b", 'x,"y"', "two\nlines", "日本語", "bad\udcff",
           "\x1b[2J\x1b]0;t\x07"]


def orchard(clang=False):
    return build("orchard.c", PROGRAMS / "orchard_other.c", HOOKS, "-D_GNU_SOURCE", clang=clang)


def line_of(comment, source="orchard.c"):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def view(name, *arguments):
    return report("--view", name, *arguments)["functions" if name == "flat" else name]


def text(*arguments, **variables):
    return phprof("report", *arguments, env={"COLUMNS": "", "LC_ALL": "C.UTF-8"} | variables).stdout
