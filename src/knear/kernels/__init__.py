"""The compiled code. Importing any module here but `simd/policy.py` loads Numba.

simd/          the vector type, and how kernels are compiled and cached
tree/, scan/   the kernels of those two engines
brute.py       measure points that are stored row by row
products.py    inner products and cosines, summed as NumPy sums them
blocks.py      Hamming, Canberra and Bray-Curtis distances, summed as SciPy sums them
bound.py       how far a query may still look
collectors.py  what a search keeps, and candidates.py its buffers
sparse.py      sums over sparse rows
magnitudes.py  the pass that checks coordinates
"""
