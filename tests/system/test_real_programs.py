"""Unmodified programs print what they print unprofiled, and their calls are counted."""
import skips
import sys
from pathlib import Path

import pytest

from harness import (HOOKS, LIBRARY, PHPROF, WORKLOADS, build, calls, preload, run, settings,
                     workload)

SQLITE = ["sqlite3", ":memory:"]
ORDERS = WORKLOADS / "orders.sql"

SOURCES = {
    "sum.c": "int sum(int n) { int s = 0; while (n) s += n--; return s; }\n",
    "sum.rs": "pub fn sum(n: u64) -> u64 { (0..n).map(|i| i * i).sum() }\n",
    "Sum.java": """class Sum { public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 200000; i++)
            try { sum += (i % 1000 == 0 ? null : "n" + i).length(); }
            catch (NullPointerException error) { sum++; }
        System.out.println(sum); } }""",
}
PROGRAMS = {
    "perl": ["perl", "-e", r'eval { die "x\n" } for 1..1000; print $@, `echo child`;'
             r'%h = map { $_ => $_ * 2 } 1..5000; print join(",", (sort keys %h)[0..9]); exit 3'],
    "bash": ["bash", "-c", "f() { return $1; }; for i in {1..20}; do f $i || echo $(echo $? | cat);"
             "done; trap 'echo caught' USR1; kill -USR1 $$; (exit 4)"],
    "git": ["git", "diff", "--no-index", "--stat", "--patch", "sum.c", "sum.rs"],
    "python3": [sys.executable, "-c", "import decimal, json, multiprocessing, threading\n"
                "threading.Thread(target=json.dumps, args=[list(range(9999))]).start()\n"
                "pool = multiprocessing.Pool(2)\n"
                "print(pool.map(abs, range(-9, 0)), decimal.Decimal(2).sqrt())\n"
                "pool.close(); pool.join()"],
    "gcc": ["gcc", "-O2", "-S", "-o", "-", "sum.c"],
    "gdb": ["gdb", "-nx", "-batch", "-ex", "print nothing", "-ex", "python print(6 * 7)",
            "-ex", "info functions ^abs$", "-ex", "print 1 + 2", "/bin/true"],
    "node": ["node", "-e", "let s = 0; for (let i = 0; i < 3e5; i++) s += `${Math.sin(i)}`.length;"
             "try { JSON.parse('{') } catch (e) { console.log(e.name) }"
             "require('fs').readFile('sum.c', (e, text) => console.log(s, text.length))"],
    "java": ["java", "Sum.java"],
    "rustc": ["rustc", "-O", "--crate-type=lib", "--emit=asm=/dev/stdout", "sum.rs"],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_symbol_of(name):
    for file, text in SOURCES.items():
        Path(file).write_text(text)
    plain = run(PROGRAMS[name], check=False)
    assert plain.stdout, plain.stderr
    profiled = preload(PROGRAMS[name], settings(symbols="*", quiet=1), check=False, timeout=180)
    assert profiled == plain
    assert sum(calls().values()) > 1000


@pytest.mark.parametrize("prefix, steps", [
    ([PHPROF, "run", "-s", "sqlite3_*", "--"], 100_011),
    (["env", f"LD_PRELOAD={LIBRARY}"], 100_006),
], ids=["every caller", "the program's own calls"])
@skips.needs_libsqlite3
def test_sqlite(prefix, steps):
    assert run([*prefix, *SQLITE], stdin=ORDERS).stdout == run(SQLITE, stdin=ORDERS).stdout
    if run(["sqlite3", "--version"]).stdout.startswith("3.40."):
        assert calls()["sqlite3_step"] == steps
    else:  # Each release's shell runs its own few statements besides the 100,000 rows.
        assert 100_000 < calls()["sqlite3_step"] < 100_100


# Duktape's own count varies from run to run: it seeds its sort from the time and from addresses.
@pytest.mark.parametrize("name, tolerance", [("json", 0), ("js", 0.1)])
def test_hooks_count_what_a_plain_counter_does(name, tolerance):
    command = workload(name, HOOKS)
    counted = run(command, {"LD_PRELOAD": build("counting_hooks.c", "-shared", "-fPIC")})
    assert preload(command).stdout == counted.stdout
    assert abs(sum(calls().values()) / int(counted.stderr) - 1) <= tolerance
