"""The 8-bit codes of `kernels.prefilters.DotPrefilter`, made on the device for its tensor cores."""

from typing import NamedTuple

import torch
from torch import Tensor

from knear.kernels.scan.prefilters import HUGE, ROUNDING, TINY
from knear.metrics.lp import Lp
from knear.search.gpu import cuda
from knear.search.gpu.prefilters import DEPTH
from knear.search.scan.frames import FRAME_SAMPLE, frame_for
from knear.slicing import batches

_TOP = 127
MOST_COLUMNS = 2**31 // _TOP**2  # a dot product of two codes fits int32
_CELLS_PER_STEP = 1 << 24  # bounds the float64 temporaries


class DeviceCodes(NamedTuple):
    digits: Tensor  # (rows, columns padded with zeros) int8
    steps: Tensor  # what one unit of the row's code stands for
    squares: Tensor  # the coded row's squared length, less a margin for the prefilter's rounding
    errors: Tensor  # at least its distance from the true row


class Coder:
    def __init__(self, points: Tensor, metric: Lp) -> None:
        sample = points[:: -(-len(points) // FRAME_SAMPLE)].numpy(force=True)
        centre, scales, self._unit = frame_for(sample, metric)
        self._centre, self._scales = (cuda.uploaded(row, points.device) for row in (centre, scales))

    def encode(self, rows: Tensor, order: Tensor) -> DeviceCodes:
        """The codes of `rows[order]`."""
        count, columns = rows.shape
        digits = rows.new_zeros((count, columns + -columns % DEPTH.value), dtype=torch.int8)
        codes = DeviceCodes(digits, *(rows.new_empty(count, dtype=torch.float32) for _ in range(3)))
        for part in batches(count, _CELLS_PER_STEP // columns):
            framed = (rows[order[part]].double() - self._centre) * self._scales
            is_usable = framed.norm(dim=1) < HUGE
            framed = framed.where(is_usable[:, None], 0)
            step = (framed.abs().amax(1) / _TOP).clamp(min=TINY).float()
            digits[part, :columns] = code = (framed / step[:, None]).round()
            coded = code * step[:, None]
            codes.steps[part], codes.squares[part] = step, coded.square().sum(1) * (1 - ROUNDING)
            error = (framed - coded).norm(dim=1) * (1 + ROUNDING) + TINY
            codes.errors[part] = error.where(is_usable, torch.inf)
        return codes

    def radii(self, distances: Tensor) -> Tensor:
        """In the codes' unit, rounded up."""
        return (distances / self._unit * (1 + ROUNDING)).float()
