"""The first run against perf on the unprofiled program, with programs that it was not tuned on."""
import json
import re
import shutil
import sysconfig
from collections import Counter
from pathlib import Path

from bench.measure import HERE, Row, benchmark
from harness import WORKLOADS, build, phprof, preload, report, run

UNTUNED = HERE / "untuned"
PYTHON = f"-l:libpython{sysconfig.get_python_version()}.a"
# Debian's static archives keep their symbols, so all their functions are counted.
LINKED = {
    "lua": (["-l:liblua5.4.a"], [UNTUNED / "words.lua"]),
    "sqlite": (["-l:libsqlite3.a"], [WORKLOADS / "orders.sql"]),
    "zstd": (["-l:libzstd.a"], []),
    "webp": (["-Wl,-Bstatic", *run(["pkg-config", "--libs-only-l", "libwebp"],
                                   check=False).stdout.split(), "-Wl,-Bdynamic"], []),
    "python": (["-no-pie", "-rdynamic", PYTHON, "-lexpat", "-lz"], [UNTUNED / "differences.py"]),
}


def perf_stacks(command, *flags):
    """Each sample's frames outside the kernel, innermost first, as pairs of symbol and module."""
    run(["perf", "record", "-q", "-N", "-e", "cpu-clock", *flags, "-o", "perf.data", *command])
    text = run(["perf", "script", "-i", "perf.data", "--no-inline", "--no-demangle",
                "-F", "ip,sym,dso"], timeout=300).stdout
    Path("perf.data").unlink()
    return [[(symbol, Path(module).name)
             for address, symbol, module in re.findall(r"^\s*(\w+) (.*) \((.*)\)$", sample, re.M)
             if int(address, 16) < 1 << 63] or [("", "")]
            for sample in text.split("\n\n") if sample.strip()]


def perf_leaves(command):
    """The kernel's time goes to the function that entered it, as in phprof."""
    return [stack[0] for stack in perf_stacks(command, "-F", "8000", "-g")]


def in_percent(amounts):
    whole = sum(amounts.values())
    return Counter({key: 100 * amount / whole for key, amount in amounts.items()})


def first_run(command):
    phprof("run", "-q", "--", *command)
    profile = report()
    assert profile["sampler"], "the sampler did not run"
    return profile


def shares(profile, key_of):
    amounts = Counter({"": profile["outside_cpu_ns"]})
    for row in profile["functions"]:
        amounts[key_of(row["symbol"], row["module"])] += row["self_cpu_ns"] or 0
    return in_percent(amounts)


def worst(ours, theirs, keys):
    """The largest difference, and its description."""
    key = max(keys, key=lambda key: abs(ours[key] - theirs[key]))
    return abs(ours[key] - theirs[key]), f"`{key}` {ours[key]:.1f}%, perf {theirs[key]:.1f}%"


def misplaced(ours, theirs):
    return sum(abs(ours[key] - theirs[key]) for key in ours | theirs) / 2


def first_aliases(program):
    """For each function's name, the first name at its address."""
    at, names = {}, {}
    for address, name in re.findall(r"^(\w+) [tTW] (\S+)$", run(["nm", program]).stdout, re.M):
        names[name] = at.setdefault(address, name)
    return names


def tail_callers(program):
    """Those that jump to another function, or may. perf's stacks then lack them."""
    found = set()
    for block in run(["objdump", "-d", "--no-show-raw-insn", program]).stdout.split("\n\n"):
        name = re.match(r"\w+ <(.*)>:", block)
        if name and (set(re.findall(r"\t(?:j\w+|b) +\w+ <([^+>]*)>", block)) - {name[1]} or
                     re.search(r"\t(?:pop|add +\S+,%rsp).*\n(?:.*\tmov.*\n)*.*\tjmp +\*", block)):
            found.add(name[1])
    return found


def totals_without_sampler(command):
    preload(command, {"PHPROF_QUIET": 1})
    profile = report()
    program, skipped = command[0].name, tail_callers(command[0])
    ours = Counter({row["symbol"]: 100 * row["cpu_ns"] / profile["cpu_ns"]
                    for row in profile["functions"] if row["module"] == program
                    and row["cpu_ns"] is not None and row["symbol"] not in skipped})
    stacks = perf_stacks(command, "-F", "2000", "--call-graph", "dwarf,32768", "-m", "64M")
    theirs = Counter()
    for stack in stacks:
        theirs.update({symbol.removesuffix(".cold"): 100 / len(stacks) for symbol, _ in stack})
    # A stack that perf could not unwind may have had any function on it.
    broken = 100 * sum(("main", program) not in stack and stack[-1][0] != "_start"
                       for stack in stacks) / len(stacks)
    for symbol, share in ours.items():
        theirs[symbol] += min(max(share - theirs[symbol], 0), broken)
    error, detail = worst(ours, theirs, ours)
    return Row("without the sampler, worst error of a total", error, "points", at_most=4,
               detail=f"{detail}; {len(ours)} timed functions, {broken:.0f}% of stacks broken")


def linked_command(name):
    libraries, arguments = LINKED[name]
    return [build(UNTUNED / f"{name}.c", *libraries, "-lm"), *arguments]


def against_perf(name):
    """The program's functions are compared one by one, and each shared library as a whole."""
    command = linked_command(name)
    aliases = first_aliases(command[0])

    def key_of(symbol, module):
        return aliases.get(symbol, "") if module == name else module

    first, again = (in_percent(Counter(key_of(*leaf) for leaf in perf_leaves(command)))
                    for _ in range(2))
    theirs = in_percent(first + again)
    ours = shares(first_run(command), key_of)
    error, detail = worst(ours, theirs, ours | theirs)
    yield Row("worst error of a function's share", error, "points", at_most=4,
              detail=f"{detail}; perf run again {worst(again, first, first)[0]:.1f}")
    yield Row("time misplaced in all", misplaced(ours, theirs), "%", at_most=12,
              detail=f"perf run again {misplaced(again, first):.1f}%")
    yield totals_without_sampler(command)


for program_name in LINKED:
    benchmark(f"overview-{program_name}", program_name)(against_perf)


def shipped_commands():
    Path("orders.json").write_text(json.dumps(
        [{"item": f"item-{i * 7919 % 500}", "cents": i * 104729 % 100000} for i in range(150_000)]))
    shutil.copytree(sysconfig.get_path("stdlib"), "tree")
    git = ["git", "-C", "tree", "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    for words in (["init"], ["add", "*.py"], ["commit", "-m", "Add the library"]):
        run([*git, *words])
    return {
        "gzip": ["gzip", "-9", "-k", "-f", "orders.json"],
        "git": [*git, "repack", "-adF"],
        "jq": ["jq", "group_by(.item) | map(map(.cents) | add)", "orders.json"],
        "sqlite3": ["sqlite3", ":memory:", f".read {WORKLOADS / 'orders.sql'}"],
        "numpy": ["/usr/bin/python3", UNTUNED / "arrays.py"],
    }


@benchmark("overview-modules")
def hot_modules():
    """Programs as Debian ships them: stripped, and with their work in shared libraries."""
    def key_of(_, module):
        return re.sub(r"\.so.*|(?<=^python3).*", "", module)

    for name, command in shipped_commands().items():
        theirs = in_percent(Counter(key_of(*leaf) for _ in range(2)
                                    for leaf in perf_leaves(command)))
        ours = shares(first_run(command), key_of)
        hot = [module for module, share in (ours | theirs).most_common() if share >= 10]
        yield Row(f"{name}: worst error of a hot module's share", worst(ours, theirs, hot)[0],
                  "points", at_most=4, detail=", ".join(
                      f"{key} {ours[key]:.0f}% (perf {theirs[key]:.0f}%)" for key in hot))
