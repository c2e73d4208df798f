"""Each metric, defined once for every engine. Only this folder knows their names.

base.py       `Metric`, what it may declare, and the table `METRICS` that its subclasses enter
minkowski.py  the Lp distances, and any other that has a term for each column
embedded.py   cosine, haversine, Mahalanobis and squared distances, searched as Euclidean ones
inner_product.py  minus the dot product
correlation.py  the cosine distance between centred rows
missing.py    nan_euclidean
library.py    SciPy's metrics, precomputed distances and a caller's function
lp.py         the arithmetic of a norm, which runs in NumPy and in the kernels
power.py      powers that give the same bits in both
rescaled.py   Lp distances whose sums would leave float64's range
"""

# Importing them fills the table.
from knear.metrics import correlation, embedded, inner_product, library, minkowski, missing  # noqa: F401
