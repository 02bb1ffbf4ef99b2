#!/usr/bin/env python3
"""Prints a big array, and a dozen newcomers who arrive when nine tenths of it are done."""

import json

MINUTE = 60
ARRIVAL = 180 * MINUTE


def print_array(user: str, submit: int, elements: int, minutes: int, **request: object) -> None:
    print(json.dumps({"id": user, "user": user, "submit": submit, "array": f"1-{elements}",
                      "runtime": minutes * MINUTE, "time": "1h", "mem": "2G", **request}))


if __name__ == "__main__":
    print_array("big", 0, 1280, 10, holds="400G")
    for number in range(1, 13):
        print_array(f"new{number}", ARRIVAL - MINUTE, 100, 8 + number % 5)
