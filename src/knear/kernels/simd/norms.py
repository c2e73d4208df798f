"""Let kernels call the helpers of `metrics.lp` and `metrics.power`, on vectors and numbers."""

from numba import types

from knear.kernels.simd.jit import inline
from knear.kernels.simd.lowering import emits, like_second
from knear.kernels.simd.vector import VectorType, reinterpret, viewed_as, where
from knear.metrics import lp, power

for _helper in lp.weighted, lp.shorter_way, power.raised, power.log2, power.exp2, power.polynomial:
    inline(_helper)

emits(power.where, like_second, VectorType, VectorType, types.Float)(where)
emits(power.where, like_second, types.Boolean, types.Float, types.Float)(where)
for _kind in VectorType, types.Number:
    emits(power.view, viewed_as, _kind, types.NumberClass)(reinterpret)
