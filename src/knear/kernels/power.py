"""Let kernels call `metrics.power`, on vectors and on single numbers."""

from numba import types

from knear.kernels.jit import inline
from knear.kernels.lowering import emits
from knear.kernels.vector import VectorType, reinterpret, where
from knear.metrics import power

for _helper in power.raised, power.log2, power.exp2, power.polynomial:
    inline(_helper)

emits(power.where, lambda _, chosen, __: chosen, VectorType, VectorType, types.Float)(where)
emits(power.where, lambda _, chosen, __: chosen, types.Boolean, types.Float, types.Float)(
    lambda emit, *operands: emit.ir.select(*operands)
)
emits(power.view, lambda x, to: VectorType(to.dtype, x.lanes), VectorType, types.NumberClass)(
    reinterpret
)
emits(power.view, lambda _, to: to.dtype, types.Number, types.NumberClass)(reinterpret)
