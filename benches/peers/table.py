#!/usr/bin/env python3
"""Lay results side by side: table.py peers.jsonl [xp.jsonl]. All files must come from one run.

The project's lines have who = "xp". The floor is a workload's bytes at the bandwidth of limit/copy;
it does not bind the *-2m, *-4m and *-5m rows, which partly fit in L2. The sweep is left to plot.py.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

PEERS = ["cupy", "torch", "inductor", "xla"]

times: dict[str, dict[str, float]] = defaultdict(dict)
moved: dict[str, int] = {}
for path in sys.argv[1:]:
    for row in map(json.loads, Path(path).read_text().splitlines()):
        if row["id"].startswith("sweep/"):
            continue
        times[row["id"]][row["who"]] = row["us"]
        if "bytes" in row:
            moved[row["id"]] = row["bytes"]
bytes_per_us = moved["limit/copy"] / times.pop("limit/copy")["driver"]

print(f"Microseconds per call. Copy bandwidth: {bytes_per_us / 1e6:.2f} TB/s.\n")
head = ["id", "floor", *PEERS, "xp", "cupy/xp", "best/xp", "floor/xp"]
print("| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
ratios = defaultdict(list)
for id, row in times.items():
    floor = moved[id] / bytes_per_us if id in moved and not id.startswith("call/") else None
    best = min((row[who] for who in PEERS if who in row), default=None)
    ours = row.get("xp")
    against = [t / ours if t and ours else None for t in (row.get("cupy"), best, floor)]
    ratios[id.split("/")[0]].append(against)
    cells = [f"{t:.1f}" if t else "" for t in (floor, *map(row.get, PEERS), ours)]
    print("| " + " | ".join([id, *cells, *(f"{r:.2f}" if r else "" for r in against)]) + " |")
for group, rows in ratios.items():
    means = [
        f"{geometric_mean(filter(None, column)):.2f}" if all(column) else ""
        for column in zip(*rows)
    ]
    if any(means):
        print(
            f"| **{group}, geometric mean** " + "| " * (len(PEERS) + 3) + " | ".join(means) + " |"
        )
