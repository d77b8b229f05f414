#!/usr/bin/env python3
"""The demo's `--exec` program: `scale.py FOLDER get`, and `scale.py FOLDER scale N`.

A replica is a process that runs for as long as its marker is in FOLDER/wanted.
"""

import os
import sys
import time


def main(folder: str, verb: str, count: str = "0") -> None:
    markers = sorted(os.listdir(f"{folder}/wanted"), key=lambda name: int(name.split("-")[0]))
    if verb == "get":
        print(len(markers), sum(os.path.exists(f"{folder}/ready/{name}") for name in markers))
        return
    for name in markers[int(count) :]:
        os.remove(f"{folder}/wanted/{name}")
    for number in range(len(markers) + 1, int(count) + 1):
        marker = f"{folder}/wanted/{number}-{time.time_ns()}"
        open(marker, "x").close()
        replica = os.path.join(os.path.dirname(__file__), "replica.py")
        os.posix_spawn(sys.executable, [sys.executable, "-S", replica, marker], os.environ)


if __name__ == "__main__":
    main(*sys.argv[1:])
