import pickle
from pathlib import Path

import numpy as np
import pytest

from knear import DynamicIndex, Index, archive
from tests.contract import assert_same, uniform
from tests.dynamic.ranked import grown
from tests.processes import run_python
from tests.test_fuzzed_indexes import damaged

SAVED = Path(__file__).parents[1] / "saved"
QUERIES = uniform(5, 3, seed=1)
VARIETIES = {
    "tree": {"algorithm": "tree"},
    "options": {"p": 1, "feature_weights": [1, 2, 3], "boxsize": 0.75, "algorithm": "plain"},
    "mahalanobis": {
        "metric": "mahalanobis",
        "metric_params": {"V": np.diag([1, 2, 3])},
        "algorithm": "plain",
    },
}


def saved(variety, path):
    """It is loaded and saved again, since only then is it sure to have its tree."""
    index = grown(uniform(100, 3), **VARIETIES[variety])
    index.save(path)
    DynamicIndex.load(path).save(path)
    return index


@pytest.mark.parametrize("variety", VARIETIES)
def test_a_loaded_index_changes_as_the_first_does_and_leaves_its_file(variety, tmp_path):
    index = saved(variety, path := tmp_path / "index")
    loaded, content = DynamicIndex.load(path, workers=1), path.read_bytes()
    for each in index, loaded:
        each.remove(each.ids[::7])
        each.add(QUERIES[:2])
    assert_same(loaded.nearest(QUERIES, 100), index.nearest(QUERIES, 100))
    assert path.read_bytes() == content


def test_format_1():
    index = DynamicIndex.load(SAVED / "dynamic-1.knear")
    assert repr(index) == "<knear.DynamicIndex of 3 points in 2 dimensions, p=1>"
    assert index.add([1, 1]).tolist() == [2**40 + 1]
    distances, ids = index.nearest([0, 0], 4)
    assert (distances.tolist(), ids.tolist()) == ([[2, 2, 3, 11]], [[-5, 7, 2**40 + 1, 3]])


def test_each_kind_of_index_refuses_the_others_file():
    with pytest.raises(ValueError, match="'dynamic index' file"):
        Index.load(SAVED / "dynamic-1.knear")
    with pytest.raises(ValueError, match="not a knear dynamic index file"):
        DynamicIndex.load(SAVED / "tree-1.knear")


def first_gap(query, point):
    return abs(query[0] - point[0])


def test_a_function_is_pickled_but_not_saved(tmp_path):
    index = grown(uniform(20, 3), metric=first_gap)
    assert_same(pickle.loads(pickle.dumps(index)).nearest(QUERIES, 3), index.nearest(QUERIES, 3))
    with pytest.raises(ValueError, match="callable"):
        index.save(tmp_path / "index")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    index = saved("options", path := tmp_path / "index")
    index.add(QUERIES)
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        index.save(path)
    assert (len(DynamicIndex.load(path)), list(tmp_path.iterdir())) == (100, [path])


def refusals(variety, path, trials):
    """Whatever loads must answer with ids that it holds, and take more points under new ones."""
    saved(variety, path)
    good, random, refused = archive.load(path, "dynamic index", 1), np.random.default_rng(0), 0
    for _ in range(trials):
        archive.save(path, damaged(good, random))
        try:
            index = DynamicIndex.load(path, workers=1)
            index.add(QUERIES)
            found = index.nearest(QUERIES, 3).indices
        except ValueError:
            refused += 1
        else:
            assert len(set(index.ids)) == len(index) == 105
            assert np.isin(found, [*index.ids, -1]).all()
    return refused


def test_a_damaged_file_is_refused_or_safe(tmp_path):
    program = f"""
    import resource
    from tests.dynamic.test_saving import VARIETIES, refusals
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    print(sum(refusals(each, {str(tmp_path / "index")!r}, 80) for each in VARIETIES))
    """
    assert 80 < int(run_python(program, OPENBLAS_NUM_THREADS=1)) < 240
