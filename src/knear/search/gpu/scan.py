"""The scan on the device, for data on which a tree prunes too little.

Points come in a random order, in stages that each quadruple the number seen. So whatever the
data, about 3k of a stage's points beat the k neighbours held, and a prefilter finds those few.
"""

from collections.abc import Iterator

import torch
import triton
from torch import Tensor

from knear.metrics.lp import Euclidean, Lp
from knear.search.gpu import cuda, prefilters
from knear.search.gpu.codes import MOST_COLUMNS, Coder, DeviceCodes
from knear.search.gpu.distances import DeviceBatch, DeviceMetric
from knear.slicing import batches

WORD = prefilters.WORD.value
GROWTH = 4
CODED_TILE, DIRECT_TILE, PAIRS_PER_PROGRAM = 128, 64, 128
_WORDS_PER_QUERY = 128  # of survivors measured at once

Held = tuple[Tensor, Tensor]  # (m, k) distances and ids, in order
Pairs = tuple[Tensor, Tensor, Tensor]  # rows, distances and ids


class ScanSearch:
    def __init__(self, points: Tensor, metric: Lp) -> None:
        self._points, (self._size, columns), device = points, points.shape, points.device
        self._metric = DeviceMetric.of(metric, columns, device)
        generator = torch.Generator(device).manual_seed(0)  # leaves the caller's own alone
        self._order = torch.randperm(self._size, generator=generator, device=device)
        self._coder = None
        is_euclidean = type(metric.norm) is Euclidean
        if is_euclidean and columns <= MOST_COLUMNS and cuda.multiplies_bytes(device):
            self._coder = Coder(points, metric)
            self._codes = self._coder.encode(points, self._order)

    def bytes_per_query(self, k: int) -> int:
        """The working memory of `nearest`, its answer included."""
        pairs = min(self._size, _WORDS_PER_QUERY * WORD) + 2 * GROWTH * k
        return int(self._size // 2 + 64 * pairs + 48 * self._points.shape[1])

    def nearest(self, batch: DeviceBatch, k: int) -> Held:
        count, order = len(batch.queries), self._order
        held = batch.radii[:, None].expand(count, k), order.new_full((count, k), self._size)
        rows = torch.arange(count, device=order.device)
        codes = self._coder.encode(batch.queries, rows) if self._coder else None
        start, stop = 0, max(GROWTH * k, WORD)
        while start < self._size:
            stage = range(start, min(stop, self._size))
            last = held[0][:, -1].contiguous(), held[1][:, -1].contiguous()
            bits = self._filtered(batch, codes, last, stage)
            held = _merged(held, list(self._winners(batch, last, bits, order[start:stop])))
            start, stop = stop, GROWTH * stop
        return held[0].masked_fill_(held[1] == self._size, torch.inf), held[1]

    def _filtered(
        self, batch: DeviceBatch, codes: DeviceCodes | None, last: Held, stage: range
    ) -> Tensor:
        """A bit for each query and each point of the stage, clear if the point cannot win."""
        count, ids = len(batch.queries), self._order[stage.start : stage.stop]
        eligible = _packed(torch.ones_like(ids) if batch.mask is None else batch.mask[ids])
        bits = eligible.new_empty((count, len(eligible)))

        def run(prefilter: object, tile: int, *arguments: object) -> Tensor:
            tiles = triton.cdiv(count, tile) * triton.cdiv(len(stage), tile)
            extent = bits, count, stage.start, stage.stop
            cuda.launch(prefilter, tiles, *extent, *arguments, TILE=tile, num_warps=8)
            return bits.bitwise_and_(eligible)

        if self._coder and codes:
            coded = self._codes, codes, self._coder.radii(last[0]), codes.digits.shape[1]
            if 2 * run(prefilters.filter_codes, CODED_TILE, *coded).count_nonzero() <= bits.numel():
                return bits  # else the codes let so much through that measuring all is quicker
        exact = self._order, self._points, batch.queries, *last, self._metric
        return run(prefilters.filter_directly, DIRECT_TILE, *exact)

    def _winners(
        self, batch: DeviceBatch, last: Held, bits: Tensor, ids: Tensor
    ) -> Iterator[Pairs]:
        """Measure the survivors, and keep those that come before their query's last neighbour."""
        word_rows, words = bits.nonzero(as_tuple=True)
        for part in batches(len(words), _WORDS_PER_QUERY * len(bits)):
            flags = (bits[word_rows[part], words[part]][:, None] >> _shifts(bits)) & 1
            which, places = flags.nonzero(as_tuple=True)
            rows, found = word_rows[part][which], ids[words[part][which] * WORD + places]
            distances, programs = last[0].new_empty(len(rows)), -(-len(rows) // PAIRS_PER_PROGRAM)
            pairs = distances, len(rows), self._points, found, batch.queries, rows
            cuda.launch(prefilters.measure, programs, *pairs, self._metric, PAIRS_PER_PROGRAM)
            limits, limit_ids = last[0][rows], last[1][rows]
            wins = torch.where(distances == limits, found < limit_ids, distances < limits)
            kept = (wins & (found != batch.excluded[rows])).nonzero()[:, 0]
            yield rows[kept], distances[kept], found[kept]


def _shifts(like: Tensor) -> Tensor:
    return torch.arange(WORD, dtype=torch.int32, device=like.device)


def _packed(flags: Tensor) -> Tensor:
    padded = torch.nn.functional.pad(flags.int(), (0, -len(flags) % WORD))
    return (padded.view(-1, WORD) << _shifts(flags)).sum(1, dtype=torch.int32)


def _merged(held: Held, winners: list[Pairs]) -> Held:
    """Each row's first k by (distance, id), among those it holds and its winners."""
    (count, k), device = held[0].shape, held[0].device
    numbers = torch.arange(count, device=device)
    own = numbers.repeat_interleave(k), held[0].flatten(), held[1].flatten()
    rows, distances, ids = (torch.cat(parts) for parts in zip(own, *winners, strict=True))
    order = ids.argsort()
    for key in distances, rows:
        order = order[key[order].argsort(stable=True)]
    starts = torch.searchsorted(rows[order], numbers)
    first = order[starts[:, None] + torch.arange(k, device=device)]
    return distances[first], ids[first]
