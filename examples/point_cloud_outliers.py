"""Remove stray points from a scan: they lie much farther from their neighbours than most do."""

import numpy as np
from matplotlib import pyplot

from knear import Index

# A generated scan of a ring's surface, followed by specks of dust anywhere around it.
rng = np.random.default_rng(0)
around, across = rng.uniform(0, 2 * np.pi, (2, 20_000))
reach = 3 + np.cos(across)
ring = np.column_stack([reach * np.cos(around), reach * np.sin(around), np.sin(across)])
dust = rng.uniform((-5, -5, -3), (5, 5, 3), (200, 3))
cloud = np.vstack([ring + rng.normal(0, 0.01, ring.shape), dust])

distances, _ = Index(cloud).nearest(k=8)  # with no queries: each point's own neighbours
spacing = distances.mean(axis=1)
stray = spacing > spacing.mean() + 2 * spacing.std()

print(f"Removed {stray[len(ring) :].sum()} of {len(dust)} specks of dust.")
print(f"Removed {stray[: len(ring)].sum()} of {len(ring)} points of the ring.")

ax = pyplot.figure(figsize=(7, 5.5), layout="constrained").add_subplot(projection="3d")
ax.scatter(*cloud[~stray].T, s=2, color="#0072b2", alpha=0.5, linewidths=0)
ax.scatter(*cloud[stray].T, s=14, color="#d55e00", marker="x", linewidths=0.8)
ax.set(aspect="equal", xlabel="x", ylabel="y", zlabel="z", title="The crosses are removed")
ax.figure.savefig("outliers.png")
print("Drew outliers.png.")
