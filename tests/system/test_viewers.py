"""speedscope and node_exporter themselves take the exports, and agree with `phprof report`."""
import base64
import json
import socket
import statistics
import subprocess
import urllib.request
from collections import defaultdict
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import skips
from browser import chromium
from harness import ROOT, TIMEOUT, WORKLOADS, calls, phprof, rows, started
from lives import wait_until
from reports import view

SPEEDSCOPE = ROOT / "node_modules/speedscope/dist/release/index.html"
# Presses Ctrl-S, and keeps the file that speedscope offers. There is none before it has imported.
SAVE = """
    let file = null;
    URL.createObjectURL = blob => { file = blob; return "#"; };
    HTMLAnchorElement.prototype.click = () => {};
    dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
    return file && file.text();"""


def import_into_speedscope(trace):
    """Opens a file as speedscope's command does. Returns it in speedscope's format, and the log."""
    encoded = base64.b64encode(Path(trace).read_bytes()).decode()
    loader = Path("loader.js").resolve()
    loader.write_text(f"speedscope.loadFileFromBase64('{trace}', '{encoded}')")
    with chromium() as browser:
        browser.driver.get(f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}")
        wait_until(lambda: browser.driver.execute_script(SAVE))
        return json.loads(browser.driver.execute_script(SAVE)), browser.driver.get_log("browser")


def durations_in(imported):
    """For each call path, its calls' nanoseconds."""
    names = [frame["name"] for frame in imported["shared"]["frames"]]
    durations = defaultdict(list)
    for thread in imported["profiles"]:
        path, starts = (), []
        for event in thread["events"]:
            if event["type"] == "O":
                path += (names[event["frame"]],)
                starts.append(event["at"])
            else:
                durations[path].append((event["at"] - starts.pop()) * 1000)
                path = path[:-1]
    return durations


@pytest.mark.skipif(not SPEEDSCOPE.exists(), reason="tools/bootstrap test installs speedscope")
@skips.needs_libsqlite3
def test_speedscope_reads_the_trace_of_the_demo():
    # Few enough rows for the timeline to hold every call.
    script = (WORKLOADS / "orders.sql").read_text().replace("00000", "00")
    phprof("run", "-s", "sqlite3_*", "--timeline", 100_000, "sqlite3", ":memory:", stdin=script)
    phprof("export", "--format", "trace", "-o", "trace.json")
    imported, log = import_into_speedscope("trace.json")
    complaints = [entry["message"] for entry in log if entry["level"] in ("WARNING", "SEVERE")]
    assert [message for message in complaints if "WebGL" not in message] == []
    durations = durations_in(imported)
    assert sum(map(len, durations.values())) == sum(calls().values()) > 5000

    paths, counts = {None: ()}, {}
    for node in view("tree"):
        paths[node["id"]] = path = (*paths[node["parent"]], node["name"])
        counts[path] = node["calls"]
        assert sum(durations[path]) == pytest.approx(node["total_ns"], abs=2 * node["calls"]), path
    assert {path: len(times) for path, times in durations.items()} == counts
    for name, row in rows().items():
        times = [ns for path in durations if path[-1] == name for ns in durations[path]]
        if len(times) >= 1000:
            assert min(times) == pytest.approx(row["min_ns"], abs=2), name
            assert statistics.median_low(times) == pytest.approx(row["p50_ns"], rel=0.03), name


def scrape(folder):
    """The samples that node_exporter serves from the files in a folder."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex((host, port))

    with started(["prometheus-node-exporter", f"--web.listen-address={host}:{port}",
                  "--collector.disable-defaults", "--collector.textfile",
                  f"--collector.textfile.directory={folder}"], stderr=subprocess.DEVNULL):
        wait_until(listens)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = direct.open(f"http://{host}:{port}/metrics", timeout=TIMEOUT).read().decode()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_node_exporter_keeps_the_series_of_two_programs():
    Path("metrics").mkdir()
    expected = {}
    for program in ("ls", "du"):
        phprof("run", "-s", "malloc", "env", program)
        phprof("export", "--format", "openmetrics", "-o", f"metrics/{program}.prom")
        expected[program] = calls()["malloc"]
    samples = scrape("metrics")

    def values(name):
        return {sample.labels.get("program"): sample.value for sample in samples
                if sample.name == name}

    assert values("node_textfile_scrape_error") == {None: 0}
    assert values("phprof_calls") == values("phprof_call_seconds_count") == expected
    assert values("phprof_complete") == {"ls": 1, "du": 1}
