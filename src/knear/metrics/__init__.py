"""Each metric, defined once for every engine."""
