import numpy as np
import pytest

from knear.learn import LeftOut
from knear.learn.distance import ValueColumn, columns, learn_distance
from knear.learn.distance.block_weights import BlockWeights, _derivatives
from knear.learn.distance.coordinates import Sample, coordinates
from knear.learn.distance.leave_out import neighbors

pytestmark = pytest.mark.filterwarnings("error")
NUMBERS = [ValueColumn(i) for i in range(4)]


def learned(values, targets, kinds=NUMBERS):
    return learn_distance(values, kinds, targets, np.ones(len(values)), LeftOut())


def rows(count=200, seed=0):
    values = np.random.default_rng(seed).normal(size=(count, 4))
    return values, np.sin(2 * values[:, 0]) + values[:, 1] * (values[:, 0] > 0)


def test_a_point_has_the_same_bits_alone_and_in_a_batch():
    values, targets = rows()
    for each in targets, np.digitize(targets, [-1, 0, 1]):
        embedding = learned(values, each).embedding
        together = embedding.embed(values)
        for part, whole in zip(embedding.embed(values[7:8]), together, strict=True):
            np.testing.assert_array_equal(part, whole[7:8])


def test_the_columns_terms_add_up_to_the_squared_distance():
    values, targets = rows()
    embedding = learned(values, targets).embedding
    points, baselines = embedding.embed(values)
    terms = embedding.terms(values[:1], values)
    assert terms.min() >= 0
    np.testing.assert_allclose(terms.sum(axis=1), np.square(points - points[0]).sum(axis=1), 1e-4)
    adjustments = embedding.adjustments(values[:1], values).sum(axis=1)
    np.testing.assert_allclose(adjustments, baselines[0] - baselines, atol=1e-12)


def test_values_beyond_the_training_range_count_as_its_ends():
    values, targets = rows()
    embed = learned(values, targets).embedding.embed
    np.testing.assert_array_equal(embed(np.full((1, 4), 1e9))[0], embed(values.max(0)[None])[0])


def test_the_derivatives_are_those_of_the_error():
    values, targets = rows(80)
    sample = Sample(values, targets, np.linspace(0.5, 1.5, 80), np.arange(80), None)
    space = coordinates(columns.make_basis(values, NUMBERS), sample)
    metric = BlockWeights(space.first_weights, space.effect_sizes / 2)
    table = neighbors(sample, space, metric.weights, np.arange(80), 20)
    errors, by_weight, by_slope = _derivatives(sample, space, table, metric)
    for field, slopes in ("weights", by_weight), ("slopes", by_slope):
        for at in 0, -1:
            moved = getattr(metric, field).copy()
            moved[at] = moved[at] * np.exp(0.01) if field == "weights" else moved[at] + 0.01
            after, *_ = _derivatives(sample, space, table, metric._replace(**{field: moved}))
            np.testing.assert_allclose((errors - after) / 0.01, slopes[:, at], atol=2e-3)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 5])
def test_a_left_out_row_does_not_see_its_own_target(groups):
    """With many columns of noise the additive model fits its own rows, but not those left out."""
    random = np.random.default_rng(1)
    repeats = 1 if groups is None else 5
    values = random.normal(size=(300 // repeats, 40)).repeat(repeats, axis=0)
    targets = random.normal(size=300 // repeats).repeat(repeats)
    sample = Sample(values, targets, np.ones(300), np.arange(300), groups)
    space = coordinates(columns.make_basis(values, [ValueColumn(i) for i in range(40)]), sample)
    seen, unseen = (np.corrcoef(x[:, -1], targets)[0, 1] for x in (space.points, space.queries))
    assert abs(seen) > 0.4
    assert unseen * np.sign(seen) < 0.3


def test_a_category_takes_a_few_coordinates_however_many_values_it_has():
    random = np.random.default_rng(2)
    values = random.integers(80, size=(400, 2)).astype(float)
    found = learned(values, values[:, 0] % 7, [ValueColumn(0, 80), ValueColumn(1, 80)])
    assert found.embedding.coordinates.width <= 2 * 9 + 1


def test_a_plain_distance_is_kept_where_it_predicts_better():
    """Like pixels: many columns of one range, most of which only speckle."""
    random = np.random.default_rng(3)
    shapes = random.integers(2, size=(75, 20)).repeat(3, axis=0) + random.normal(0, 0.1, (225, 20))
    values, order = np.hstack([shapes, random.random((225, 90)) < 0.012]), random.permutation(225)
    assert learned(values[order], order // 3 % 5, [ValueColumn(i) for i in range(110)]).is_plain
    assert not learned(*rows()).is_plain


@pytest.mark.parametrize("stray", [1e6, -1e100])
def test_one_stray_number_does_not_flatten_its_column(stray):
    values, _ = rows()
    values[0, 0] = stray
    basis = columns.make_basis(values, NUMBERS)
    assert basis.plain.sums(basis.knots.locate(values))[1:, 0].std() > 0.7


def test_numbers_too_close_for_a_slope_count_as_equal():
    values, targets = rows()
    values[:, 2] *= 1e-310
    values[:150, 3] = np.arange(150) * 5e-324
    assert np.isfinite(learned(values, targets).embedding.embed(values)[0]).all()
