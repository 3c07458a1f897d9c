"""Work for the interpreter itself."""
import difflib
import fractions
from pathlib import Path

lines = Path(difflib.__file__).read_text().splitlines()
for step in range(3, 28):
    changed = [line.replace("e", "ee") if i % step == 0 else line for i, line in enumerate(lines)]
    list(difflib.ndiff(lines, changed))
sum(fractions.Fraction(1, i % 200 + 1) for i in range(500_000))
