"""The rows that a model learns from."""

from collections.abc import Sequence
from typing import NamedTuple

from knear.arrays import Floats
from knear.tables.schema.cells import Codes
from knear.tables.schema.features import Feature


class Dataset(NamedTuple):
    features: Sequence[Feature]
    target: Feature
    values: Floats  # (rows, features)
    targets: Floats | Codes
    rows: Codes  # where each row stood in its table, from 0

    @property
    def task(self) -> str:
        return "classification" if self.target.kind == "category" else "regression"

    def take(self, rows: Codes) -> "Dataset":
        values = self.values.take(rows, axis=0)
        return self._replace(values=values, targets=self.targets[rows], rows=self.rows[rows])

    def calibrated(self, scaling: str) -> "Dataset":
        pairs = zip(self.features, self.values.T, strict=True)
        return self._replace(features=[each.calibrated(values, scaling) for each, values in pairs])
