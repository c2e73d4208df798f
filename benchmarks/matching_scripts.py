"""The scripts that people write in place of `knear similar` and `knear join --by`.

Run as `python -P matching_scripts.py NAME LEFT RIGHT OUTPUT`, on OMP_NUM_THREADS threads.
"""

import os
import sys

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))


def similar(left: pd.DataFrame, right: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    numbers, cuts = list("abcd"), right["cut"].unique()
    spread = right[numbers].std(ddof=0)

    def points(frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([frame[numbers] / spread, *(frame["cut"] == cut for cut in cuts)])

    return KDTree(points(right), balanced_tree=False).query(points(left), workers=THREADS)


def join_by(left: pd.DataFrame, right: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    distances, ids = np.full(len(left), np.nan), np.full(len(left), -1)
    ours, theirs = (frame[["a", "b"]].to_numpy() for frame in (left, right))
    groups = right.groupby("site").indices
    for site, rows in left.groupby("site").indices.items():
        if site in groups:
            tree = KDTree(theirs[groups[site]], balanced_tree=False)
            distances[rows], found = tree.query(ours[rows], workers=THREADS)
            ids[rows] = groups[site][found]
    return distances, ids


if __name__ == "__main__":
    name, *inputs, output = sys.argv[1:]
    left, right = map(pd.read_csv, inputs)
    distances, ids = globals()[name](left, right)
    matches = right.reindex(ids).add_suffix("_right").reset_index(drop=True)
    pd.concat([left, matches], axis=1).assign(distance=distances).to_csv(output, index=False)
