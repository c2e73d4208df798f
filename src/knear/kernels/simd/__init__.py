"""What kernels are written in, and how they are compiled.

jit.py, cache.py, policy.py   typing and compiling, the cache on disk, and whether a call may wait
pipeline.py                   the steps of Numba's compiler that kernels need
lowering.py                   teach Numba a function by emitting LLVM instructions
span.py, vector.py            flat arrays, and vectors of lanes
pack.py, gathers.py, dots.py  compressing stores, scattered loads, integer dot products
sorting.py                    sorting networks and selection
norms.py                      let kernels call the helpers in `metrics/`
"""
