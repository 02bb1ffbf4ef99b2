#!/usr/bin/env python3
"""Prints two days of small jobs, and three large ones that arrive after five hours."""

import argparse
import json

MINUTE, HOUR = 60, 3600


def print_job(name: str, submit: int, runtime: int, has_limit: bool, **request: object) -> None:
    limit = {"time": runtime + HOUR} if has_limit else {}
    print(json.dumps({"id": name, "submit": submit, "runtime": runtime, **limit, **request}))


def print_workload(walltimes: str) -> None:
    for number, submit in enumerate(range(0, 48 * HOUR, 2 * MINUTE)):
        runtime = (30 + number * 37 % 150) * MINUTE
        print_job(f"small{number}", submit, runtime, walltimes == "all", user="bob")
        if submit == 5 * HOUR:
            for nodes in 2, 3, 4:
                print_job(f"large{nodes}", submit, 2 * HOUR, walltimes != "none", user="ann",
                          nodes=nodes, cpus=16)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walltimes", choices=["all", "large", "none"], default="large",
                        help="which jobs give a time limit (default: large)")
    print_workload(parser.parse_args().walltimes)
