import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from knear import plot
from knear.plot import style
from knear.plot.reporting import calibration
from knear.plot.reporting.pair import important_columns
from knear.plot.text import distinct

rng = np.random.default_rng(0)
POINTS = rng.random((60, 2)) * (1, 3)
LABELS = rng.integers(0, 2, 60)
pytestmark = pytest.mark.filterwarnings("error")


def pixel_centres(image):
    left, right, bottom, top = image.get_extent()
    shares = (np.arange(len(image.get_array())) + 0.5) / len(image.get_array())
    x, y = np.meshgrid(left + shares * (right - left), bottom + shares * (top - bottom))
    return np.column_stack([x.ravel(), y.ravel()])


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize("setting", [{}, {"p": 1, "weights": "distance"}])
def test_each_region_has_the_colour_of_the_class_that_scikit_learn_predicts(setting):
    panels = plot.regions(POINTS, LABELS, k=(7, 1), resolution=80, **setting)
    for panel, k in zip(panels, (7, 1), strict=True):
        [image] = panel.images
        model = KNeighborsClassifier(k, **setting).fit(POINTS, LABELS)
        key = np.array([to_rgb(mark.get_color()) for mark in panels[-1].get_legend().get_lines()])
        expected = 0.75 + 0.25 * key[model.predict(pixel_centres(image))]
        painted = image.get_array().reshape(-1, 3) / 255
        inside = (abs(painted - to_rgb(style.MUTED)) > 0.01).any(axis=1)  # not on a border
        assert inside.mean() > 0.8
        assert abs(painted - expected)[inside].max() < 0.01
        assert image.origin == "lower"


def test_the_surface_is_the_prediction_on_standardised_columns():
    frame = pd.DataFrame(POINTS, columns=["east", "north"])
    values = pd.Series(POINTS.sum(axis=1), name="height")
    [panel] = plot.regression(frame, values, k=3, resolution=20, standardise=True)
    [image], spread = panel.images, POINTS.std(axis=0)
    model = KNeighborsRegressor(3).fit(POINTS / spread, values)
    assert image.get_array().data.ravel() == pytest.approx(
        model.predict(pixel_centres(image) / spread)
    )
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("east", "north")
    assert image.colorbar.ax.get_ylabel() == "height"


def test_the_curve_is_the_prediction():
    ax = Figure().subplots()
    assert plot.regression(POINTS[:, 0], POINTS[:, 1], k=4, ax=ax) == [ax]
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(
        KNeighborsRegressor(4).fit(POINTS[:, :1], POINTS[:, 1]).predict(x[:, None])
    )


def test_six_points_lose_the_k_that_is_too_large():
    panels = plot.regions(POINTS[:6], LABELS[:6], resolution=20)
    assert [panel.get_title("left") for panel in panels] == ["k = 1", "k = 5"]


@pytest.mark.parametrize("draw", [plot.regions, plot.regression])
def test_the_axes_for_a_k_that_is_too_large_says_so(draw):
    first, spare, last = axes = Figure().subplots(1, 3)
    assert draw(POINTS[:6], LABELS[:6], (1, 15, 5), axes, resolution=20) == [first, last]
    assert [ax.get_title("left") for ax in axes] == ["k = 1", "k = 15", "k = 5"]
    assert [len(ax.images) for ax in axes] == [1, 0, 1]
    assert texts(spare.texts) == ["Left out: there are 6 points"]


def test_many_points_and_classes_are_summarised_and_say_so():
    points = rng.random((25_000, 2))
    [panel] = plot.regions(points, (points[:, 0] * 200).astype(int), k=1, resolution=10)
    assert texts(panel.texts) == ["20,000 of 25,000 points drawn\n200 classes share 21 colours"]
    assert texts(panel.get_legend().get_texts())[14:] == ["and 186 more"]


def test_labels_are_never_markup():
    labels = ["$\\frac$", "_hidden", "a\nb", "قطة"]
    [panel] = plot.regions(POINTS[:4], labels, k=1, resolution=10, names=["$^$", "$_$"])
    matrix = plot.confusion(labels, labels)
    for ax in panel, matrix:
        ax.figure.savefig(io.BytesIO(), dpi=30)  # where broken mathematics would raise
    shown = ["$\\frac$", "_hidden", "a b", "قطة"]
    assert texts(panel.get_legend().get_texts()) == texts(matrix.get_xticklabels()) == shown


def test_a_character_that_the_default_font_lacks_comes_from_another():
    ax = plot.residuals([1, 2], [1, 2], target="\N{SCRIPT SMALL G}")  # in Matplotlib's STIX fonts
    ax.figure.savefig(io.BytesIO(), dpi=30)  # a missing glyph would warn
    assert len(ax.xaxis.label.get_fontfamily()) == 2


def test_the_validation_curve_of_a_grid_search():
    grid = {"kneighborsclassifier__n_neighbors": [5, 1, 3], "kneighborsclassifier__p": [1, 2]}
    search = GridSearchCV(make_pipeline(KNeighborsClassifier()), grid, cv=3).fit(POINTS, LABELS)
    k, p = search.best_params_.values()
    results = pd.DataFrame(search.cv_results_).rename(columns=lambda name: name.split("__")[-1])
    results = results[results.p == p].sort_values("n_neighbors")
    ax = plot.validation_curve(search)
    assert (
        ax.lines[0].get_xydata().tolist()
        == results[["n_neighbors", "mean_test_score"]].values.tolist()
    )
    assert texts(ax.texts) == [f"k = {k}: {search.best_score_:.4g}"]
    errors = results.filter(like="split").sem(axis=1)
    band = ax.collections[0].get_paths()[0].vertices
    assert band[:, 1].max() == pytest.approx((results.mean_test_score + errors).max())


def test_confusion_has_actual_classes_in_rows():
    ax = plot.confusion(list("aaab"), list("abbc"))
    cells = {text.get_position()[::-1]: text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "1", (0, 1): "2", (1, 2): "1"}
    assert (ax.get_ylabel(), ax.get_title("left")) == ("actual", "1 of 4 right")


def test_numbers_written_as_text_keep_their_order():
    ax = plot.confusion(["10", "9", "8"], ["10", "9", "10"])
    assert texts(ax.get_xticklabels()) == ["8", "9", "10"]
    assert {text.get_position() for text in ax.texts} == {(2, 0), (1, 1), (2, 2)}


@pytest.mark.parametrize(("classes", "prefix"), [(3, ""), (11, ""), (8, "a long name " * 3)])
def test_large_counts_fit_their_cells(classes, prefix):
    names = np.array([f"{prefix}{number}" for number in range(classes)])
    ax = plot.confusion(*names[rng.integers(0, classes, (2, 150_000))])
    ax.figure.draw_without_rendering()
    assert max(text.get_window_extent().width for text in ax.texts) < ax.bbox.width / classes


def test_confusion_among_200_classes_keeps_the_mistakes():
    actual = np.arange(200)
    ax = plot.confusion(actual, np.where(actual == 150, 199, actual))
    assert texts(ax.get_yticklabels())[28:] == ["150", "199"]
    assert "30 of 200 classes" in ax.texts[-1].get_text()


def test_residuals_are_actual_minus_predicted():
    offsets = plot.residuals([1, 5], [2, 3]).collections[0].get_offsets()
    assert sorted(offsets.tolist()) == [[2, -1], [3, 2]]


@pytest.mark.parametrize("regression", [False, True])
def test_the_important_pair_is_neither_noise_nor_one_column_twice(regression):
    a, b, *noise = np.random.default_rng(0).normal(size=(10, 500))
    columns = {f"noise {i}": column for i, column in enumerate(noise)}
    columns |= {"a": a, "also a": a, "b": 1e6 * b, "constant": 0 * a, "empty": np.nan * a}
    goal = 2 * a + abs(b) * 2
    assert set(important_columns(columns, goal if regression else goal > 1.5, regression)) == {
        "a",
        "b",
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.regions(np.ones((5, 3)), range(5)), "one or two columns"),
        (lambda: plot.regions(range(5), range(5)), "need points with two columns"),
        (lambda: plot.regions(POINTS, LABELS[1:]), "60 points need as many targets"),
        (lambda: plot.regions(POINTS, LABELS, ax=Figure().subplots()), "one axes for each k"),
        (lambda: plot.regions(POINTS, LABELS, k=0), "k must"),
        (lambda: plot.regions([(0, 0), (1, np.nan)], "ab"), "row 1"),
        (lambda: plot.regression([0, 1], [0, np.nan]), "finite"),
        (lambda: plot.regions(POINTS[:2], ["a", None]), "none missing"),
        (lambda: plot.regions(POINTS[:2], [1, np.nan]), "none missing"),
        (lambda: plot.validation_curve([([1, 2], [0.5, 0.6])], k=3), "k must be one of"),
        (lambda: plot.confusion([1, 2], [1]), "equally long"),
        (lambda: plot.validation_curve(KNeighborsClassifier()), "no cv_results_"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_standardised_regions_do_not_depend_on_the_order_of_rows():
    rng = np.random.default_rng(2)
    points, labels = rng.integers(0, 4, (600, 2)) * [1, 7.0], rng.integers(0, 3, 600)
    options = {"k": 5, "standardise": True, "ties": "share", "resolution": 41}
    orders = [rng.permutation(600) for _ in range(4)]
    panels = [plot.regions(points[rows], labels[rows], **options)[0] for rows in orders]
    assert len({panel.images[0].get_array().tobytes() for panel in panels}) == 1


def test_a_series_names_its_axis():
    [panel] = plot.regression(pd.Series([1, 2, 3], name="age"), [4, 5, 6], k=1, resolution=4)
    assert panel.get_xlabel() == "age"


def test_a_stray_value_sets_neither_the_axes_nor_the_colours():
    points, values = POINTS.copy(), POINTS.sum(axis=1)
    points[0, 0] = values[1] = 9999
    [regions] = plot.regions(points, LABELS, k=1, resolution=10)
    [surface] = plot.regression(points, values, k=1, resolution=10)
    [curve] = plot.regression(points[:, 0], values, k=1, resolution=10)
    errors = plot.residuals(values, POINTS.sum(axis=1))
    assert max(ax.get_xlim()[1] for ax in (regions, surface, curve)) < 1.1
    assert max(surface.images[0].norm.vmax, curve.get_ylim()[1], errors.get_ylim()[1]) < 4.5
    assert texts(regions.texts) == texts(errors.texts) == ["1 far point lies outside"]
    assert texts(curve.texts) == ["2 far points lie outside"]


@pytest.mark.parametrize("most", [11, 42])
@pytest.mark.parametrize(
    "parts",
    [["1", "2", "10"], ["", "x", "xx"], ["a" * 99 + "1" + "a" * 99, "a" * 199, "b"], "\n\t"],
)
def test_long_labels_that_differ_stay_different(parts, most):
    labels = distinct((f"{'w' * 60}{part}{'z' * 60}" for part in parts), most)
    assert len(set(labels)) == len(parts)
    assert max(map(len, labels)) <= most + 3


def test_prices_are_written_out_and_their_ticks_do_not_collide():
    prices = np.linspace(1e5, 9e5, 50)
    ax = plot.residuals(prices + 264_913, prices, Figure((2.5, 2), layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_title("left").endswith(" 264,913")
    ticks = [tick for tick in ax.get_xticklabels() if tick.get_text()]
    assert all(tick.get_text() == f"{tick.get_position()[0]:,.0f}" for tick in ticks)
    assert ticks
    assert not any(
        a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(ticks)
    )


def test_k_that_doubles_is_evenly_spaced():
    assert plot.validation_curve([([1, 2, 4, 8, 11], range(5))]).get_xscale() == "log"
    assert plot.validation_curve([([1, 2, 3, 4, 5], range(5))]).get_xscale() == "linear"


def test_calibration_sets_each_claim_against_what_happened():
    claims, is_right = np.repeat([0.6, 1.0], 50), np.arange(100) >= 30
    assert np.ravel(calibration.reliability(claims, is_right)) == pytest.approx([0.6, 1, 0.4, 1])
    assert calibration.coverage(np.arange(100) / 100) == pytest.approx(calibration.LEVELS)
