"""The two tie rules, written out one query at a time in exact fractions."""

from fractions import Fraction

import numpy as np

POWERS = {"uniform": 0, "distance": 1, "squared_distance": 2}  # of 1/d


def grid(rows, seed=0, side=4):
    """Points on a small integer grid: full of ties and duplicates."""
    return np.random.default_rng(seed).integers(0, side, (rows, 3)).astype(float)


def row_weights(points, query, k, weights, ties, p):
    """Every row's weight, and its distance for p = 1 or ∞."""
    distances = [Fraction(d) for d in np.linalg.norm(points - query, p, axis=1)]
    ranked = sorted(range(len(points)), key=distances.__getitem__)
    bound, nearest = distances[ranked[k - 1]], distances[ranked[0]]
    if ties == "first":
        parts = [Fraction(row in ranked[:k]) for row in range(len(points))]
    else:
        left = Fraction(k - sum(d < bound for d in distances), distances.count(bound))
        parts = [left if d == bound else Fraction(d < bound) for d in distances]
    power = POWERS[weights]
    if power and nearest == 0:
        return [part * (d == 0) for part, d in zip(parts, distances, strict=True)], distances
    return [part / d**power for part, d in zip(parts, distances, strict=True)], distances


def vote(points, codes, query, k, weights, ties, classes, p=1):
    """The winner, and each class's share."""
    parts, distances = row_weights(points, query, k, weights, ties, p)
    members = [np.flatnonzero(codes == code) for code in range(classes)]
    votes = [sum(parts[row] for row in rows) for rows in members]
    nearest = [min((distances[row] for row in rows), default=np.inf) for rows in members]
    winner = min(range(classes), key=lambda c: (-votes[c], nearest[c] if ties == "share" else 0))
    return winner, [float(v / sum(votes)) for v in votes]


def mean(points, values, query, k, weights, ties, p=1):
    parts, _ = row_weights(points, query, k, weights, ties, p)
    return float(sum(w * Fraction(v) for w, v in zip(parts, values, strict=True)) / sum(parts))
