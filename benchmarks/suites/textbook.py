"""The textbook tree's build, the points that its search examines, and the decision plot."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.race import Options, Table, duration, race, with_threads
from benchmarks.workloads import uniform
from knear import Index, plot
from knear.textbook import Tree

SIZES = (1_000, 10_000, 100_000)
DIMENSIONS = (2, 4, 8, 16, 32)


def run(options: Options) -> None:
    if options.wants("build"):
        build()
    if options.wants("examined by size"):
        examined("by size", [(rows, 2) for rows in SIZES], queries=300)
    if options.wants("examined by dimensions"):
        examined("by dimensions", [(2_000, columns) for columns in DIMENSIONS], queries=10)
    if options.wants("decision plot"):
        decision_plot(options)


def build() -> None:
    print("\n### Building the textbook tree\n\n| Points | Time |\n|---|--:|")
    for kind, points in ("uniform", uniform(100_000, 2)), ("all equal", np.ones((100_000, 2))):
        best = race({"knear": partial(Tree, points)})["knear"]
        print(f"| 100,000 × 2, {kind} | {duration(best)} |", flush=True)


def examined(title: str, shapes: list[tuple[int, int]], queries: int) -> None:
    print(f"\n### Points examined for the nearest one, {title}\n")
    print("| Points | Examined | Share | Examined / log₂ n |\n|---|--:|--:|--:|")
    for rows, columns in shapes:
        points, asked = uniform(rows, columns), uniform(queries, columns, seed=1)
        searches = list(map(Tree(points).search, asked))
        assert [search.rows for search in searches] == Index(points).nearest(asked)[1].tolist()
        mean = np.mean([search.examined for search in searches])
        cells = (
            f"{rows:,} × {columns}",
            f"{mean:,.1f}",
            f"{mean / rows:.2%}",
            f"{mean / np.log2(rows):.1f}",
        )
        print("|", " | ".join(cells), "|", flush=True)


def decision_plot(options: Options) -> None:
    """From the points to a PNG, both sides fitting, predicting 500 × 500 pixels and drawing."""
    points = uniform(1_000, 2)
    labels = (3 * points[:, 0] + np.sin(9 * points[:, 1])).astype(int)

    def ours(threads: int, k: object) -> None:
        panels = Figure((5 * np.size(k), 5), layout="constrained").subplots(1, np.size(k))
        plot.regions(points, labels, k, panels, workers=threads)[0].figure.savefig(io.BytesIO())

    def theirs(threads: int, k: object) -> None:
        figure = Figure((5 * np.size(k), 5), layout="constrained")
        for ax, each in zip(np.ravel(figure.subplots(1, np.size(k))), np.ravel(k), strict=True):
            model = KNeighborsClassifier(each, n_jobs=threads).fit(points, labels)
            DecisionBoundaryDisplay.from_estimator(
                model, points, grid_resolution=500, eps=0.06, response_method="predict", ax=ax
            )
            ax.scatter(*points.T, c=labels)
        figure.savefig(io.BytesIO())

    Index(points, algorithm="tree").nearest(points, k=15)  # compiles, so that all rows are warm
    table = Table("A 500 × 500 decision plot of 1,000 points, saved as PNG")
    for threads in options.threads:
        for k in 15, (1, 5, 15):
            contenders = {
                "knear": partial(ours, threads, k),
                "scikit-learn": partial(theirs, threads, k),
            }
            table.add(with_threads(f"k = {k}", threads), race(contenders))
    table.close()
