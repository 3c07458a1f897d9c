"""Judges, from what binutils say of an x86-64 file, which of its bytes a patcher may change."""
import bisect
import re
import subprocess
from collections import namedtuple
from pathlib import Path

from harness import run

ENTRY_SIZE = 4 + 3 * 5  # endbr64 and three jumps
Instruction = namedtuple("Instruction", "end name target operand")
LINE = re.compile(r" *([0-9a-f]+):\t([0-9a-f ]+)\t(?:(?:bnd|notrack|repz|data16|cs) )*(\S+) *"
                  r"(?:(?:0x)?([0-9a-f]+)(?: <.*)?$)?(?:.*# (?:0x)?([0-9a-f]+))?")


def readelf(path, *options):
    return run(["readelf", "--wide", *options, path], check=False).stdout


def symbol_files(path):
    ids = re.findall(r"Build ID: (\w\w)(\w+)", readelf(path, "--notes"))
    debug = [Path(f"/usr/lib/debug/.build-id/{head}/{tail}.debug") for head, tail in ids]
    return [path, *filter(Path.exists, debug)]


def function_ends(path):
    """By start. A symbol without a size ends at its start."""
    ends = {int(start, 16): int(start, 16) + int(size, 0) for file in symbol_files(path)
            for start, size in re.findall(r": (\w+) +(\w+) I?FUNC +\w+ +\w+ +\d",
                                          readelf(file, "--syms"))}
    frames = readelf(path, "--debug-dump=frames,no-follow-links")
    return ends | {int(start, 16): int(end, 16)
                   for start, end in re.findall(r"FDE .* pc=(\w+)\.\.(\w+)", frames)}


def disassemble(path):
    command = ["objdump", "--disassemble", "--disassemble-zeroes", "--insn-width=15", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as objdump:
        for found in filter(None, map(LINE.match, objdump.stdout)):
            start, code, name, target, operand = found.groups()
            name = "nop" if code.strip() == "66 90" else name
            yield int(start, 16), Instruction(int(start, 16) + len(code.split()), name,
                                              int(target or "0", 16), int(operand or "0", 16))


class Oracle:
    def __init__(self, path):
        self.ends, self.code = function_ends(path), dict(disassemble(path))
        self.starts = sorted(self.ends)
        self.read = {each.operand for each in self.code.values() if each.name != "lea"}
        self.sections = [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in
                         re.findall(r"\] \S+ +\S+ +(\w{16}) \w+ (\w+) \w+ +\w*A",
                                    readelf(path, "--sections"))]

    def function_of(self, address):
        return self.starts[bisect.bisect(self.starts, address) - 1]

    def start_of(self, address):
        return next((at for at in range(address, address - 15, -1) if at in self.code), None)

    def is_reached(self, goal):
        """From its function's entry, with no help from calls or indirect jumps."""
        pending, seen = [self.function_of(goal)], set()
        while pending and goal not in seen:
            at = pending.pop()
            if at in self.code and at not in seen:
                seen.add(at)
                end, name, target, _ = self.code[at]
                if name != "call" and target and self.function_of(target) == self.function_of(goal):
                    pending.append(target)
                if name not in ("call", "jmp", "ret", "ud2", "hlt", "int3"):
                    pending.append(end)
        return goal in seen

    def kind_of(self, address):
        """What a changed byte is, or None if it should have stayed."""
        if not any(address in section for section in self.sections):
            return "between sections"
        function, start = self.function_of(address), self.start_of(address)
        if address in self.read:
            return None
        is_inside = address < self.ends[function] or self.ends[function] == function
        if is_inside and address < function + ENTRY_SIZE:
            return "entry"
        if start is None:
            return None
        _, name, target, _ = self.code[start]
        if name.startswith(("nop", "int3")):
            return "padding" if address >= self.ends[function] else None
        is_loop = target and target < self.function_of(target) + ENTRY_SIZE
        return "branch" if is_inside and is_loop and self.is_reached(start) else None
