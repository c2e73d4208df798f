"""Chart the unseen tables in docs/benchmarks.jsonl: `python docs/pictures/accuracy.py [FOLDER]`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
MARKS = {"boosting": ("s", "#999999"), "CatBoost": ("^", "#e69f00"), "knear": ("o", "#0072b2")}
rows = map(json.loads, (Path(__file__).parents[1] / "benchmarks.jsonl").read_bytes().splitlines())
scores = [row for row in rows if row["table"].startswith("The unseen") and "CatBoost" in row]
tables = [row for row in scores if not row["Table"].startswith(("Mean", "Seconds", "Tables"))]


def lead(row: dict[str, str], model: str) -> float:
    return float(row[model]) - float(row["forest"])


tables.sort(key=lambda row: lead(row, "knear"))
figure = Figure((11, 3.8), layout="constrained")
ax = figure.subplots()
for model, (marker, colour) in MARKS.items():
    ax.scatter(
        range(len(tables)),
        [lead(row, model) for row in tables],
        30,
        colour,
        marker=marker,
        label=model,
    )
names = [row["Table"] for row in tables]
ax.set_xticks(range(len(tables)), names, rotation=40, ha="right", rotation_mode="anchor", size=9)
ax.set_ylabel("accuracy or R², less the forest's")
title = (
    "Held-out scores on tables that knear was not designed on. Above the line beats a random forest"
)
ax.set_title(title, loc="left", size=10)
ax.axhline(0, color="black", linewidth=0.8)
ax.spines[["top", "right"]].set_visible(False)
ax.legend(loc="lower left", ncols=3, reverse=True)
figure.savefig(FOLDER / "accuracy.png", dpi=130)
