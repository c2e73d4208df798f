"""Brute force under a metric that has a `dot_form`."""

import numpy as np

from knear.arrays import Floats, Points
from knear.kernels.products import measure_all, prepare_all, products_for
from knear.search.brute.engine import AS_MEASURED, BruteEngine


class ProductEngine(BruteEngine):
    def __init__(self, points: Points, form: str) -> None:
        super().__init__(points, AS_MEASURED)
        self.products = products_for(form, self.dimensions)
        self.kind = *self.kind, form

    def prepared(self, rows: Points) -> Floats:
        prepared = np.empty(rows.shape)
        prepare_all.run((self.kind, rows.dtype), self.products, rows, self.dimensions, prepared)
        return prepared

    def _reduce(self, queries: Points, reduced: Floats, points: slice) -> None:
        stored = self._points, self.size, self.products
        measure_all.run(self.kind, *stored, queries, reduced, points.start, points.stop)
