"""The compiled code. Importing any module here loads Numba."""
