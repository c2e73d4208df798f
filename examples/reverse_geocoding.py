"""Name a position on Earth after the nearest of 28,000 airfields, by great-circle distance.

Needs Mike Borsetti's `airportsdata`, which the `demo` extra installs.
"""

import airportsdata
import numpy as np

from knear import Index

EARTH_RADIUS_KM = 6371.0088

airfields = [field for field in airportsdata.load().values() if field["city"]]
index = Index(np.radians([(field["lat"], field["lon"]) for field in airfields]), metric="haversine")

# The last lies just west of longitude 180°, and its nearest airfield just east of it.
positions = [(48.8584, 2.2945), (-13.1631, -72.545), (27.9881, 86.925), (-16.6, 179.99)]
angles, rows = index.nearest(np.radians(positions), k=1)

for position, [angle], [row] in zip(positions, angles, rows, strict=True):
    field = airfields[row]
    print(
        f"{position} is {angle * EARTH_RADIUS_KM:.0f} km from {field['name']}, {field['country']}"
    )
