#!/usr/bin/env python3
"""Draw the sweep of reductions: plot.py peers.jsonl xp.jsonl picture.svg. It needs matplotlib."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

*results, picture = sys.argv[1:]
rows = [json.loads(line) for path in results for line in Path(path).read_text().splitlines()]
speed = {(row["id"], row["who"]): row["bytes"] / row["us"] for row in rows if "bytes" in row}
copy = speed["limit/copy", "driver"]

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sweep"})
figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
for axis, panel in enumerate(panels):
    for who, name, colour in [("xp", "xp", "#0072b2"), ("cupy", "CuPy", "#d55e00")]:
        for kind, extents, line in [("even", "powers of two", "-"), ("odd", "odd extents", "--")]:
            shares = [100 * speed[f"sweep/{kind}-{axis}-{k:02}", who] / copy for k in range(27)]
            panel.plot(shares, line, color=colour, label=f"{name}, {extents}")
            worst = min(shares)
            print(
                f"{name}, axis {axis}, {extents}: at least {worst:.1f}%, at k = {shares.index(worst)}"
            )
    panel.axhline(80, color="grey", linewidth=0.6)
    panel.set(
        title=f"along axis {axis}", xlabel="k, for the shape [2^k, 2^(26 - k)]", ylim=(0, 110)
    )
    panel.margins(x=0)
panels[0].set_ylabel("% of copy bandwidth")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
figure.savefig(picture, metadata={"Date": None, "Creator": None})
