"""The rows that a model learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.tables.schema.cells import Codes
from knear.tables.schema.features import Feature, by_feature


class Dataset(NamedTuple):
    features: Sequence[Feature]
    target: Feature
    values: Floats  # (rows, features), but a vector takes a column for each of its numbers
    targets: Floats | Codes
    rows: Codes  # where each row stood in its table, from 0
    repeating_ids: Sequence[str] = ()  # columns that name things with several rows each

    @property
    def task(self) -> str:
        return "classification" if self.target.kind == "category" else "regression"

    def take(self, rows: Codes) -> "Dataset":
        values = self.values.take(rows, axis=0)
        return self._replace(values=values, targets=self.targets[rows], rows=self.rows[rows])

    def calibrated(self, scaling: str) -> "Dataset":
        pairs = by_feature(self.features, self.values)
        return self._replace(features=[each.calibrated(values, scaling) for each, values in pairs])


def row_digests(values: Floats) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """The bits of each value, and a digest of each row that the order of columns has no say in."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    return bits, np.einsum("ij->i", (bits ^ (bits >> 31)) * 0x9E3779B97F4A7C15 >> 16)
