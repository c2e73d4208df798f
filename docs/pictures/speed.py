"""Chart the wide sweep in docs/benchmarks.jsonl: `python docs/pictures/speed.py [FOLDER]`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
rows = map(json.loads, (Path(__file__).parents[1] / "benchmarks.jsonl").read_bytes().splitlines())
found = {
    row["Work"].removesuffix(", 1 thread"): float(row["Ratio"].removesuffix("x"))
    for row in rows
    if (row["suite"], row["table"]) == ("wide", "Queries") and row["Work"].endswith("1 thread")
}
labels, ratios = zip(*sorted(found.items(), key=lambda pair: pair[1]), strict=True)

figure = Figure((11, 4.2), layout="constrained")
ax = figure.subplots()
colours = ["#0072b2" if ratio >= 1 else "#d55e00" for ratio in ratios]
bars = ax.bar(labels, [ratio - 1 for ratio in ratios], bottom=1, color=colours)
ax.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], fontsize=7)
ax.set(yscale="log", ylabel="times as fast as the fastest rival", xlim=(-1, len(labels)))
ticks = [0.5, 1, 2, 4, 8, 16, 32]
ax.set_yticks(ticks, [f"{tick}x" for tick in ticks])
ax.minorticks_off()
ax.set_xticks(range(len(labels)), labels, rotation=55, ha="right", rotation_mode="anchor", size=8)
base = "100k uniform 3-D points, 10k queries, k = 10"
ax.set_title(f"Queries on one thread. Each bar changes one thing about {base}", loc="left", size=10)
ax.axhline(1, color="black", linewidth=0.8)
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(FOLDER / "speed.png", dpi=130)
