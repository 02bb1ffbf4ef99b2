#!/usr/bin/env python3
"""embed.py OUT.c NAME FILE...: writes the files, end to end, as the C string NAME."""

import sys
from pathlib import Path


def main() -> None:
    out, name, *files = sys.argv[1:]
    data = b"\n".join(Path(file).read_bytes() for file in files)
    rows = ("".join(f"\\{byte:o}" for byte in data[at:at + 64]) for at in range(0, len(data), 64))
    text = "\n".join(f'"{row}"' for row in rows)
    Path(out).write_text(f"const char {name}[] =\n{text};\n")


if __name__ == "__main__":
    main()
