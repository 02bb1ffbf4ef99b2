#!/usr/bin/env python3
"""Fails if a folder of src/ includes a header from its own row or a later one."""

import re
import sys
from pathlib import Path

ROWS = [
    ["base"],
    ["expr"],
    ["model"],
    ["engine"],
    ["formats", "protocol"],
    ["web", "client", "store", "runner"],
    ["sim"],
    ["server"],
    ["cluster"],
    ["cli"],
    ["compat"],
    ["app", "library"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}


def main() -> int:
    source = Path(__file__).resolve().parent.parent / "src"
    faults = 0
    for path in sorted(source.rglob("*.[ch]")):
        own = path.relative_to(source).parts[0]
        for other in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
            if other != own and ROW_OF[other] >= ROW_OF[own]:
                print(f"{path}: {own}/ may not include {other}/", file=sys.stderr)
                faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
