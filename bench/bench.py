#!/usr/bin/env python3
"""Measures the `rota` on the PATH against baselines in the same run, and prints Markdown."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import borrowing
import cluster
import depth
import explain
import latency
import matches
import mixes
import negotiation
import orders
import passes
import quality
import replay
import throughput
import wide
from measure import Skipped

# Each module has a docstring that says what it measures, and run(scratch) that gives a Table.
BENCHMARKS = {module.__name__: module for module in (
    throughput, latency, depth, passes, replay, orders, matches, negotiation, cluster, borrowing,
    wide, explain, quality, mixes)}


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{len(os.sched_getaffinity(0))} cpus of {model[1] if model else platform.machine()}, "
            f"{memory:.0f} GiB, Linux {platform.release()}; load {os.getloadavg()[0]:.1f} before")


def chosen_names() -> list[str]:
    listing = "\n".join(f"  {name:12}{module.__doc__}" for name, module in BENCHMARKS.items())
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__,
                                     epilog=f"benchmarks:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", metavar="NAME", nargs="*", help="default: all")
    names: list[str] = parser.parse_args().names
    for name in names:
        if name not in BENCHMARKS:
            parser.error(f"unknown benchmark '{name}': the choices are {', '.join(BENCHMARKS)}")
    return names or list(BENCHMARKS)


def main() -> None:
    names = chosen_names()
    print(f"Hardware: {hardware()}.\n", flush=True)
    # Not /tmp, which is often in memory, where syncing to disk would cost nothing.
    with tempfile.TemporaryDirectory(prefix="rota-bench-", dir="/var/tmp") as scratch:
        for name in names:
            try:
                print(BENCHMARKS[name].run(Path(scratch)).markdown(), flush=True)
            except Skipped as reason:
                print(f"`{name}` is skipped: {reason}.\n", flush=True)
            except subprocess.CalledProcessError as failure:
                sys.exit(f"bench: {failure}\n{(failure.stderr or b'').decode(errors='replace')}")


if __name__ == "__main__":
    main()
