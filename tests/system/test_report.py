"""Every view of `phprof report`, in every format, on real runs."""
import csv
import io
import fcntl
import json
import os
import pty
import re
import shlex
import shutil
import struct
import termios
import unicodedata
from pathlib import Path

import pytest

import skips
from harness import (HOOKS, PHPROF, build, calls, phprof, preload, report, rows, run, settings,
                     started, workload)
from reports import ESTIMATED, HOSTILE, line_of, line_with, orchard, text, view

VIEWS = ["flat", "tree", "callers", "slowest", "histogram", "threads", "processes",
         "modules", "phases"]
SLOW_NS = 300e6


def table(*arguments):
    return list(csv.DictReader(io.StringIO(text("--format", "csv", *arguments))))


def columns_of(line):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in line)


def on_terminal(*arguments, **variables):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    shown = b""
    with started([PHPROF, "report", *arguments],
                 {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": ""} | variables, stdout=terminal):
        os.close(terminal)
        with open(screen, "rb", buffering=0) as reader, pytest.raises(OSError):
            while True:
                shown += reader.read(4096)
    return shown.decode()


def test_flat():
    preload([orchard()])
    whole, pick = report(), rows()["pick"]
    assert (whole["complete"], whole["processes"], whole["threads"]) == (True, 1, 2)
    assert (pick["module"], pick["kind"], pick["calls"]) == ("orchard", "hook", 1000)
    assert pick["min_ns"] <= pick["p50_ns"] <= pick["p99_ns"] < pick["mean_ns"] < SLOW_NS
    assert SLOW_NS <= pick["max_ns"] <= pick["total_ns"] <= whole["wall_ns"]
    assert sum(row["percent"] for row in whole["functions"]) == pytest.approx(100, abs=0.01)
    assert sorted(row["calls"] for row in whole["functions"] if row["name"] == "helper") == [1, 2]
    number, unit = re.search(r"1,000 +([\d.]+) ([µm]s) .* pick\n", text()).groups()
    assert float(number) * {"µs": 1e3, "ms": 1e6}[unit] == pytest.approx(pick["mean_ns"], rel=0.006)


def test_sort_top_and_function():
    preload([orchard()])
    for key in ("self", "total", "mean", "stddev", "geomean", "min", "p50", "p99", "p999", "max",
                "cpu", "self_cpu", "blocked", "preempted"):
        figures = [row[f"{key}_ns"] for row in view("flat", "--sort", key)]
        assert figures == sorted(figures, reverse=True)
    assert [row["calls"] for row in table("--sort", "calls", "--top", 2)] == ["1000", "2"]
    assert [row["name"] for row in table("--sort", "name", "-f", "pick*,main@orchard")] == [
        "main", "pick", "picker"]
    assert "and 7 more functions" in text("--top", 2)


def test_units():
    preload([orchard()])
    total_ns = rows("--unit", "s")["pick"]["total_ns"]
    for unit, scale in {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}.items():
        [pick] = table("--unit", unit, "-f", "pick")
        assert float(pick[f"total_{unit}"]) == pytest.approx(total_ns / scale)
        assert f"Mean ({unit})" in text("--unit", unit)
    [pick] = table("--unit", "cycles", "-f", "pick")
    assert 0.01 < float(pick["total_cycles"]) / total_ns < 10


def test_tree():
    preload([orchard()])
    nodes = view("tree")

    def path(node):
        return ("" if node["parent"] is None else path(nodes[node["parent"]]) + "/") + node["name"]

    assert {path(node): node["calls"] for node in nodes} == {
        "main": 1, "main/often": 1, "main/often/pick": 999, "main/often/inlined": 1,
        "main/often/helper": 1, "main/other_file": 1, "main/other_file/helper": 2,
        "picker": 1, "picker/rarely": 1, "picker/rarely/pick": 1}
    for node in nodes:
        below = sum(child["total_ns"] for child in nodes if child["parent"] == node["id"])
        assert node["total_ns"] == pytest.approx(node["self_ns"] + below, abs=0.01)
    assert [node["name"] for node in view("tree", "-f", "rarely")] == ["picker", "rarely", "pick"]
    assert re.search(r" picker\n.* └ rarely\n.*   └ pick\n", text("--view", "tree"))
    assert text("--view", "tree", LC_ALL="C").isascii()


@pytest.mark.parametrize("clang", [False, True])
def test_callers(clang):
    preload([orchard(clang)])
    found = {(row["name"], row["caller"], Path(row["file"]).name, row["line"], row["calls"])
             for row in view("callers", "-f", "pick,inlined")}
    assert found == {(name, caller, "orchard.c", line_of(f"{caller} calls {name}"), count)
                     for name, caller, count in [("pick", "often", 999), ("pick", "rarely", 1),
                                                 ("inlined", "often", 1)]}
    shown = text("--view", "callers", "-f", "pick")
    assert f"orchard.c:{line_of('rarely calls pick')}  ├ rarely" in shown


def test_slowest():
    preload([orchard()])
    slowest = view("slowest", "-f", "pick")
    first = slowest[0]
    assert len(slowest) == 5 and first["duration_ns"] == rows()["pick"]["max_ns"]
    assert first["path"] == ["picker", "rarely", "pick"] and first["thread"] == "picker"
    assert slowest[1]["start_ns"] < first["start_ns"] < report()["wall_ns"] - SLOW_NS
    assert f"from rarely  orchard.c:{line_of('rarely calls pick')}\n      in picker" in text(
        "--view", "slowest")


def test_histogram():
    preload([orchard()])
    bins = view("histogram", "-f", "pick")
    assert sum(row["calls"] for row in bins) == 1000
    assert bins[-1]["from_ns"] <= rows()["pick"]["max_ns"] < bins[-1]["to_ns"]
    assert bins[-1]["calls_percent"] < 1 and bins[-1]["time_percent"] > 50


def test_threads_and_processes():
    preload([orchard()])
    picks = {thread["thread"]: row["calls"] for thread in view("threads", "-f", "pick")
             for row in thread["functions"]}
    assert picks == {"orchard": 999, "picker": 1}
    [process] = view("processes")
    assert (process["state"], process["thread_count"]) == ("exited", 2)
    assert process["calls"] == sum(calls().values())
    assert view("processes", "-f", "pick")[0]["calls"] == 1000


def test_phases():
    preload([build("named_marks.c"), "warm", "run", "after"])
    phases = view("phases")
    assert [phase["name"] for phase in phases] == ["warm", "run", "after"]
    assert all(0 < phase["pss_kb"] <= phase["rss_kb"] for phase in phases)
    assert calls()["inner"] == 6 and calls("--phase", "run")["inner"] == 2
    assert [node["name"] for node in view("tree", "--phase", "run")] == ["run", "inner"]
    [site] = view("callers", "-f", "run")
    assert (site["caller"], site["line"]) == (
        "main", line_of("main begins a region", "named_marks.c"))


@pytest.mark.parametrize("name", VIEWS)
def test_hostile_names_stay_text(name):
    program = shutil.copy(build("named_marks.c"), "=\x1b[1m")
    preload([f"./{program}", *HOSTILE])
    for form in ("text", "csv", "json"):
        shown = text("--view", name, "--format", form)
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff]", shown)
        assert "\nlines" not in shown
    assert not any(cell.startswith("=") for row in table("-v", name) for cell in row.values())
    if name not in ("threads", "processes", "modules"):
        assert {row["name"] for row in view(name)} >= {*HOSTILE} - {"bad\udcff"} | {"bad\\xff"}
        assert {row["name"] for row in table("-v", name)} >= {"'=1+1", "a;b", 'x,"y"'}


@pytest.mark.parametrize("width", [50, 60, 80, 120, 200])
def test_text_fits(width):
    preload([build("templates.cpp", HOOKS)])
    preload([build("named_marks.c"), *HOSTILE, "long" * 50])
    for name in VIEWS:
        lines = text(*Path("phprof.out").glob("*/"), "-v", name, COLUMNS=width).splitlines()
        assert max(map(columns_of, lines)) <= width


def test_a_terminal_gets_colour_and_the_first_rows():
    preload([build("templates.cpp", HOOKS)])
    assert "\x1b[" in on_terminal() and "\x1b" not in text()
    plain = on_terminal(NO_COLOR=1)
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 70
    assert "more functions" in plain and "more functions" not in text()


def test_a_table_has_few_columns_unless_it_is_wide():
    preload([orchard()])
    for name in VIEWS:
        titles = text("-v", name).split("\n\n")[1].splitlines()[0]
        assert len(re.split("  +", titles.strip())) <= 8
    assert "Geomean" not in text() and "Geomean" in text("--sort", "geomean")
    assert all(title in text("--wide", COLUMNS=60) for title in ("Geomean", "Preempted", "Probe"))


def test_a_single_call_has_its_time_once():
    preload([orchard()])
    for arguments in (["-v", "flat"], ["-v", "tree"], ["-v", "callers"]):
        for line in text("-f", "rarely", *arguments).splitlines():
            times = re.findall(r"[1-9][\d.]* [nµm]?s\b", line)
            assert not line.endswith(" rarely") or len(times) == len(set(times)) > 0
    assert "=" in text("-f", "rarely") and "=" not in text("-f", "rarely", "--wide")


def test_a_name_is_the_last_thing_to_shrink():
    name = "a_region_whose_name_has_no_fewer_than_fifty_letters"
    preload([build("named_marks.c"), name])
    assert f"  {name}\n" in text(COLUMNS=70) and "Self CPU" not in text(COLUMNS=70)


def test_functions_of_one_name_have_their_lines():
    summary = phprof("run", "--", orchard()).stderr
    names = {f"helper [{file}:{line_with('helper(void)', file)}]": count
             for file, count in [("orchard.c", 1), ("orchard_other.c", 2)]}
    assert "helper\n" not in summary
    for name, count in names.items():
        assert all(name in text("-v", kind, COLUMNS=80) for kind in ("flat", "tree", "slowest"))
        assert calls("-f", name) == {"helper": count}
        assert name in phprof("diff", "-f", "helper", "phprof.out", "phprof.out").stdout
        assert name in phprof("top", "--batch").stdout
    shutil.copy(orchard(), "app")
    run(["strip", "-g", "app"])
    preload(["./app"])
    assert len(set(re.findall(r"helper \[app\+0x\w+]", text()))) == 2


def test_markdown_fits_a_pull_request():
    for side in ("before", "after"):
        phprof("run", "-q", "-o", side, "--", build("templates.cpp", HOOKS))
    lines = phprof("diff", "--format", "markdown", "-n", 0, "before", "after").stdout.splitlines()
    cells = [line.split("|")[1:-1] for line in lines if line.startswith("|")]
    assert max(map(len, lines)) < 240 and {len(row) for row in cells} <= {6, 7, 8}
    assert len({row[0] for row in cells}) == len(cells) > 100


def test_notes_appear_once_and_where_they_apply():
    preload([*workload("calls", HOOKS), "leaf", 3_000_000], settings(sample=1))
    assert text().count("too hot to time") == text("-f", "leaf").count("too hot to time") == 1
    assert "too hot" not in text("-f", "main") + text("-v", "slowest") + text("-v", "threads")
    assert any("too hot" in note for note in report("-v", "slowest")["notes"])
    assert "marked ~" in text(ESTIMATED)
    exact = next(row["name"] for row in view("flat", ESTIMATED) if not row["self_estimated"])
    assert "marked ~" not in text(ESTIMATED, "-f", exact)


@pytest.mark.parametrize("name", VIEWS)
@pytest.mark.parametrize("top", [0, 1])
def test_the_mark_is_explained_only_where_it_is_shown(name, top):
    shown = text(ESTIMATED, "-v", name, "-n", top, "--sort", "name")
    assert ("marked ~" in shown) == bool(re.search(r"~\d", shown))


def test_cpp_names():
    preload([build("templates.cpp", HOOKS)])
    assert set(rows("-f", "shop::weigh")) == {"shop::weigh(int)", "shop::weigh(double)"}
    assert set(rows("-f", "shop::weigh(int)")) == {"shop::weigh(int)"}
    assert "shop::Shelf<..>::count(..)" in text("-f", "shop::Shelf<*>::count", COLUMNS=70)
    assert "basic_string<char" not in text() and "std::vector<std::string, " in text()
    for spelling in ("std::string", "std::__cxx11::basic_string<*>"):
        assert "std::string::_Alloc_hider::~_Alloc_hider()" in rows("-f", f"{spelling}::*")


@pytest.mark.parametrize("flags", [
    [], pytest.param(["-Csymbol-mangling-version=v0"], marks=skips.needs_newer("rustc"))])
def test_rust_names(flags):
    phprof("run", "-p", "basket::*", build("basket.rs", *flags))
    assert calls()["basket::fruit::weigh"] == 1


def test_stripped_functions_are_named_from_a_debug_file():
    shutil.copy(orchard(), "app")
    run(["objcopy", "--only-keep-debug", "app", "app.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"])
    os.rename("app.debug", "elsewhere")
    preload(["./app"])
    symbols = run(["nm", "elsewhere"]).stdout
    offset = int(re.search(r"(\w+) t pick\n", symbols)[1], 16)
    assert calls()[f"app+{offset:#x}"] == 1000
    assert len(view("flat", "-f", f"app+{offset:#x}")) == 1

    shutil.copy(orchard(clang=True), "app.debug")
    assert "pick" not in calls()
    os.rename("elsewhere", "app.debug")
    assert calls()["pick"] == 1000
    assert view("callers", "-f", "pick")[0]["line"] == line_of("rarely calls pick")


def test_a_rebuilt_program_keeps_its_names_and_lends_no_lines():
    shutil.copy(orchard(), "app")
    preload(["./app"])
    shutil.copy(orchard(clang=True), "app")
    row = view("callers", "-f", "pick")[0]
    assert (row["caller"], row["line"]) == ("rarely", None) and row["site"].startswith("app+0x")


def test_the_suggested_command_removes_the_probe_cost():
    arguments = ["leaf", "300000"]
    program = shutil.copy(workload("calls", HOOKS)[0], "it's an app")
    preload([f"./{program}", *arguments], settings(clock="cpu"))
    before = report()
    assert before["functions"][0]["self_probe_ns"] > 0
    narrow = text(COLUMNS=40)
    pasted = narrow[narrow.index("  phprof run"):]
    words = run(["sh", "-c", f"printf '%s\\n' {pasted}"]).stdout.splitlines()
    assert words == shlex.split(before["suggested_command"])
    phprof(*words[1:], *arguments)
    assert "suggested_command" not in report()


@pytest.mark.parametrize("name", VIEWS[:-2])
def test_estimates_are_marked(name):
    shown = text(ESTIMATED, "-v", name)
    assert re.search(r"~\d", shown) and "estimated" in shown
    assert any(row["estimated"] for row in view(name, ESTIMATED))
    assert any(row["estimated"] == "true" for row in table(ESTIMATED, "-v", name))


def test_merges_of_merges_show_what_their_inputs_do():
    for rank in range(4):
        preload([build("named_marks.c", HOOKS), "warm", *["run"] * rank],
                {"OMPI_COMM_WORLD_RANK": rank, "PHPROF_RUN": "job"})
    files = sorted(Path("phprof.out/job").glob("*.phprof"))
    phprof("merge", *files[:2], "-o", "left")
    phprof("merge", *files[2:], "-o", "right")
    phprof("merge", "left", "right", "-o", "left")
    for name in VIEWS:
        for phase in ([], ["--phase", "run"]):
            assert text("left", "-v", name, *phase) == text(*files, "-v", name, *phase)
    assert json.loads(text("left", "--format", "json"))["ranks"] == 4


def test_a_failed_merge_leaves_its_output_alone():
    preload([orchard()])
    phprof("merge", "-o", "kept")
    kept = Path("kept").read_bytes()
    Path("cut").write_bytes(kept[:-1])
    result = phprof("merge", "kept", "cut", "-o", "kept", check=False)
    assert result.status == 2 and re.search("cut.*truncated", result.stderr)
    assert Path("kept").read_bytes() == kept


@pytest.mark.parametrize("arguments, named", [
    (["--view", "pie"], "pie"), (["--sort", "luck"], "luck"), (["--top", "-1"], "-1"),
    (["--top"], "--top"), (["--unit", "days"], "days"), (["--format", "xml"], "xml"),
    (["--nonsense"], "--nonsense"), (["-f", "absent"], "absent"), (["--phase", "nap"], "nap"),
    (["missing.phprof"], "missing.phprof"), (["-o", "/dev/full"], "/dev/full")])
def test_bad_usage(arguments, named):
    preload(["true"])
    result = phprof("report", *arguments, check=False)
    assert (result.status, result.stdout) == (2, "") and named in result.stderr
