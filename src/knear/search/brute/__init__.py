"""Measure every pair.

numpy_engine.py     in NumPy, under any metric
engine.py           in kernels, with nothing built first
sparse_searcher.py  check sparse points and queries, and search a precomputed graph
products.py         the same for inner products and cosines
sparse.py           Lp and cosine distances between sparse rows
"""
