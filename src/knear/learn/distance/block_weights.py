"""A weight for each block of coordinates, by the squared error of left-out rows' neighbours.

Neighbours weigh exp(-distance), so the error is smooth in the weights while the neighbours stay
the same. Gauss-Newton steps on the weights' logarithms alternate with searches. In regression the
same steps learn how much of each additive effect adjusts a neighbour's value.
"""

from typing import NamedTuple

import numpy as np

from knear import threads
from knear.arrays import Floats
from knear.learn.distance.coordinates import Coordinates, Sample
from knear.learn.distance.leave_out import NeighborTable, neighbors, outcomes
from knear.learn.neighbors import are_values
from knear.slicing import batches

_ROUNDS, _QUERIES_A_ROUND = 2, 1500
_STEPS, _NEIGHBORS = 2, 48
_PULL = 3.0  # towards the first weights, which small tables need
_LONGEST_STEP = 1.5
_FIRST_SHARE = 0.8  # of the sum of the effects, in a neighbour's adjustment
_SPREAD = 2.5  # the usual distance from the nearest neighbour to the farthest, to start with
_CELLS_A_BATCH = 1 << 18


class BlockWeights(NamedTuple):
    weights: Floats  # of the blocks
    slopes: Floats  # the adjustment of a value for a unit of each coordinate
    optimism: float = 1.0  # new rows' squared error, over that of the rows that it was fitted to


def spread_factor(table: NeighborTable) -> float:
    """What to multiply distances by, so that near neighbours count for more than far ones."""
    spreads = table.distances[:, :_NEIGHBORS][:, -1] - table.distances[:, 0]
    # Mass ties have no spread to go by, and the rows beyond them should have little say.
    return _SPREAD / max(float(np.median(spreads)), 0.02)


def learn_weights(
    sample: Sample, space: Coordinates, device: str, workers: int | None
) -> BlockWeights:
    blocks = len(space.first_weights)
    sizes = space.effect_sizes * are_values(sample.targets)
    (adjusting,) = sizes.nonzero()  # the last is the sum of the effects
    first = np.append(np.log(space.first_weights), np.zeros(len(adjusting)))
    first[blocks:][-1:] = _FIRST_SHARE
    pull = _PULL * np.eye(len(first))
    pull[:blocks, :blocks] -= _PULL / blocks  # a factor on all of the weights is free

    def metric(parameters: Floats) -> BlockWeights:
        slopes = np.zeros(len(sizes))
        slopes[adjusting] = parameters[blocks:] * sizes[adjusting]
        return BlockWeights(np.exp(parameters[:blocks]), slopes)

    parameters, count = first.copy(), len(sample.queries)
    # The earlier rounds' loss, as the quadratic x'hx / 2 - x'g in the parameters x.
    earlier_h, earlier_g = np.zeros_like(pull), np.zeros_like(first)
    for turn in range(_ROUNDS):
        asked = (np.arange(min(count, _QUERIES_A_ROUND)) + turn * _QUERIES_A_ROUND) % count
        table = neighbors(
            sample, space, metric(parameters).weights, asked, _NEIGHBORS, device, workers
        )
        if not turn:
            parameters[:blocks] += 2 * np.log(spread_factor(table))
        mass = sample.mass[sample.queries[asked]]
        for _ in range(_STEPS):
            errors, by_weight, by_slope = _derivatives(
                sample, space, table, metric(parameters), workers
            )
            jacobian = np.hstack([by_weight, by_slope[:, adjusting] * sizes[adjusting]])
            weighted = jacobian.T * (mass / (np.average(errors**2, weights=mass) + 1e-4))
            h = weighted @ jacobian
            g = weighted @ errors + h @ parameters
            all_h, all_g = h + earlier_h + pull, g + earlier_g + pull @ first
            step = np.linalg.solve(all_h + np.eye(len(first)), all_g - all_h @ parameters)
            parameters += step / max(1, abs(step).max() / _LONGEST_STEP)
        fresh = np.clip(count / _QUERIES_A_ROUND - 1, 0, 1)  # no query may count twice
        earlier_h, earlier_g = earlier_h + fresh * h, earlier_g + fresh * g
    free = np.trace(np.linalg.solve(all_h + np.eye(len(first)), all_h - pull))
    # Akaike's correction, for the parameters that the queries have really determined.
    return metric(parameters)._replace(optimism=1 + 2 * free / count)


def _derivatives(
    sample: Sample,
    space: Coordinates,
    table: NeighborTable,
    metric: BlockWeights,
    workers: int | None = 1,
) -> tuple[Floats, Floats, Floats]:
    """Each query's error, and its prediction's derivatives by log weight and by slope."""
    votes, truth = outcomes(sample, table)
    queries, mass = space.queries[table.asked], sample.mass[table.rows].astype(np.float32)
    weights = metric.weights[space.blocks].astype(np.float32)
    slopes, adjusts = metric.slopes.astype(np.float32), metric.slopes.any()
    if adjusts:
        votes += (queries @ slopes)[:, None] - (space.points @ slopes)[table.rows]
    predictions = np.empty(len(truth), np.float32)
    by_weight, by_slope = np.zeros((2, len(truth), 1, len(weights)), np.float32)

    def differentiate(at: slice) -> None:
        gaps = space.points.take(table.rows[at], axis=0)
        gaps -= queries[at, None]
        squares = gaps * gaps
        distances = np.sqrt(squares.reshape(-1, len(weights)) @ weights + 1e-6).reshape(
            len(gaps), -1
        )
        shares = np.exp((distances.min(axis=1, keepdims=True) - distances).clip(-30)) * mass[at]
        shares /= shares.sum(axis=1, keepdims=True)
        predictions[at] = np.einsum("qk,qk->q", shares, votes[at])
        by_square = shares * (predictions[at, None] - votes[at]) / (2 * distances)
        np.matmul(by_square[:, None], squares, out=by_weight[at])
        if adjusts:
            np.matmul(-shares[:, None], gaps, out=by_slope[at])

    jobs = list(batches(len(truth), _CELLS_A_BATCH // (votes.shape[1] * len(weights))))
    threads.run(differentiate, jobs, threads.useful(workers, len(jobs) / 4))
    firsts = space.blocks.searchsorted(np.arange(len(metric.weights)))
    by_block = np.add.reduceat(by_weight[:, 0], firsts, axis=1) * metric.weights
    return truth - predictions, by_block, by_slope[:, 0].astype(np.float64)
