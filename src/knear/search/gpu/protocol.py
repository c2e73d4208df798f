"""What the engine asks of the tree and of the scan."""

from typing import NamedTuple, Protocol

from torch import Tensor


class DeviceBatch(NamedTuple):
    """Queries on the device, each with a radius and an exclusion of its own."""

    queries: Tensor  # (m, d) float64, row-major
    radii: Tensor  # (m,) float64
    excluded: Tensor  # (m,) int32
    mask: Tensor | None  # (n,)


class DeviceSearch(Protocol):
    def bytes_per_query(self, k: int) -> int:
        """The working memory of `nearest`, its answer included."""

    def nearest(self, batch: DeviceBatch, k: int) -> tuple[Tensor, Tensor]:
        """Distances and ids, for 1 <= k <= n. No neighbour is (inf, n)."""
