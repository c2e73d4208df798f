"""Saved indexes, damaged at random and sealed again, in a process with capped time and memory."""

import shutil

import numpy as np
import pytest

from knear import Index, archive
from tests.processes import run_python
from tests.test_groups import ASKED, FIXTURE
from tests.test_index import QUERIES, VARIETIES

ODD_VALUES = [
    None,
    -1,
    0,
    3,
    2**31,
    2**40,
    10**30,
    1.5,
    "",
    "tree",
    "cosine",
    "precomputed",
    [],
    {},
]


def damaged(good, rng):
    header, arrays = dict(good.header), dict(good.arrays)
    name, odd = rng.choice(list(arrays)), ODD_VALUES[rng.integers(len(ODD_VALUES))]
    array = np.array(arrays[name], ndmin=1)
    match rng.integers(6):
        case 0:
            header[rng.choice(list(header))] = odd
        case 1:
            header["shape"] = [odd, header["shape"][1]] if rng.integers(2) else [100, odd]
        case 2:
            del arrays[name]
        case 3:
            arrays[name] = array.ravel()[: rng.integers(array.size + 1)]
        case 4:
            arrays[name] = array.ravel().view(np.uint8).astype(rng.choice(["?", "i4", "i8", "f4"]))
        case 5:
            octets = array.ravel().view(np.uint8)
            octets[rng.integers(len(octets), size=3)] = rng.integers(256, size=3)
            arrays[name] = octets.view(array.dtype).reshape(arrays[name].shape)
    return good._replace(header=header, arrays=arrays)


def refusals(variety, path, trials):
    """Whatever loads must answer with ids that exist."""
    if variety == "groups":
        shutil.copy(FIXTURE, path)
    else:
        Index(VARIETIES[variety][0], **VARIETIES[variety][1]).save(path)
    good, rng, refused = archive.load(path, "index", 2), np.random.default_rng(0), 0
    for _ in range(trials):
        archive.save(path, damaged(good, rng))
        try:
            index = Index.load(path, workers=1)
            ids = index.nearest(QUERIES, 3, groups=ASKED if variety == "groups" else None).indices
        except ValueError:
            refused += 1
        else:
            assert ((ids >= 0) & (ids <= len(index))).all()
    return refused


@pytest.mark.parametrize("variety", ["tree", "scan", "options", "mahalanobis", "sparse", "groups"])
def test_a_damaged_index_is_refused_or_safe(variety, tmp_path):
    program = f"""
    import resource
    from tests.test_fuzzed_indexes import refusals
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    print(refusals({variety!r}, {str(tmp_path / "index")!r}, 400))
    """
    assert 100 < int(run_python(program, OPENBLAS_NUM_THREADS=1)) < 400


def test_a_full_disk_keeps_the_old_index(tmp_path):
    Index([[1.0]]).save(path := tmp_path / "index")
    program = f"""
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    try:
        knear.Index(uniform(5000, 3)).save({str(path)!r})
    except OSError as error:
        print(error.strerror)
    """
    assert run_python(program, PYTHONDONTWRITEBYTECODE=1) == "File too large"
    assert Index.load(path).points.tolist() == [[1.0]]
    assert list(tmp_path.iterdir()) == [path]
