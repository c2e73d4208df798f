"""Measure every pair.

numpy_engine.py     in NumPy, under any metric
engine.py           in kernels, with nothing built first
products.py         the same for inner products and cosines
blocks.py           the same for Hamming, Canberra and Bray-Curtis distances
sparse.py           Lp and cosine distances between sparse rows
sparse_searcher.py  check sparse points and queries, and search a precomputed graph
"""
