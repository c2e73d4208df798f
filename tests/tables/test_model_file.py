import copy
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

from knear import archive, load_model
from knear.tables.model.explanation import explain

SAVED = Path(__file__).parents[1] / "saved" / "model-1.knear"
NEW = """mass,picked,colour,look
52 g,02/07/2024,purple,"[0, 1, 0]"
,03/10/2024,green,
178 g,,pink,"[1, 0, -1]"
"""
WRONG = [None, -1, 0, 10**30, 1e-320, "x", [], [1], {}]


def test_a_model_of_format_1_still_opens(tmp_path):
    """Written by `knear fit`, with a unit, dates, categories and gaps. It never changes."""
    (tmp_path / "new.csv").write_text(NEW)
    with pytest.warns(UserWarning, match="missing values|new or rare"):
        assert load_model(SAVED).predict(tmp_path / "new.csv").tolist() == ["fig", "pear", "pear"]


def test_a_model_of_format_1_reads_cells_as_it_learnt_them(read):
    """It merged AaBb with AABB, and took None for a gap, 55 for 2055 and -999 for a number."""
    model = load_model(SAVED.with_name("spellings-1.knear"))
    new = "genes,veneer,born,depth\nAaBb,None,06/15/55,12\naabb,,06/15/69,-999\n"
    [(_, answers)] = model.answers(table := read(new + "ccdd,Brick,06/20/68,31\n"), "")
    assert answers.predictions.tolist() == [21.44, 10.24, 29.04]  # as 0.1.0 gave
    assert table.notes[0] == "missing values (2) in 'veneer'"


@pytest.mark.filterwarnings("ignore:.*(missing values|new or rare)")
def test_models_of_format_2_still_open(tmp_path):
    """Both have a learned distance. One has row weights, and the other a threshold."""
    (new := tmp_path / "new.csv").write_text(NEW)
    values, classes = (load_model(SAVED.with_name(f"{x}-2.knear")) for x in ("values", "classes"))
    expected = [[1.7385147, 2.3439494], [2.46355, 3.0687256], [3.616918, 4.2224224]]
    np.testing.assert_allclose(values.predict_interval(new, 0.8), expected, 1e-6)
    assert classes.predict(new).tolist() == ["cheap", "cheap", "dear"]
    assert classes.predict_proba(new)[:, 1] == pytest.approx(
        [0.0325736, 0.0325736, 0.6000387], 1e-5
    )


def places(part, path=()):
    keys = part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places(part[key], (*path, key))


def spoilt(saved):
    for *path, key in places(saved.header):
        for wrong in WRONG:
            header = copy.deepcopy(saved.header)
            reduce(getitem, path, header)[key] = wrong
            yield saved._replace(header=header)
    for name, a in saved.arrays.items():
        for wrong in a[:0], a[:3], a.T, a[None], a > 0, a - 5, a + 0.5, a + 10**12, a + np.inf:
            yield saved._replace(arrays=saved.arrays | {name: wrong})


def test_a_well_sealed_model_with_wrong_parts_is_refused_or_works(read, tmp_path):
    table, refusals = read(NEW, dates="dmy"), []
    load_model(SAVED).save(tmp_path / "newest")
    for each in spoilt(archive.load(tmp_path / "newest", "model", 2)):
        archive.save(tmp_path / "m", each)
        try:
            model = load_model(tmp_path / "m")
        except ValueError as error:
            refusals.append(str(error))
            continue
        if "x" in (feature.name for feature in model.data.features):
            with pytest.raises(ValueError, match="lacks 'x'"):
                model.schema.row(table, 2)
        elif model.data.features[0].unit == "g":
            why = explain(model.predictor, model.schema.row(table, 2), 3)
            assert why["prediction"] in model.data.target.categories
    assert len(refusals) > 300
    assert all("is damaged" in refusal for refusal in refusals)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["values-2.knear", "classes-2.knear"])
def test_wrong_arrays_of_a_learned_model_are_refused_or_work(read, tmp_path, name):
    saved, refused = archive.load(SAVED.with_name(name), "model", 2), 0
    values = load_model(SAVED.with_name(name)).schema.row(read(NEW), 2)
    for each in spoilt(saved):
        if each.header is saved.header:
            archive.save(tmp_path / "m", each)
            try:
                predictor = load_model(tmp_path / "m").predictor
            except ValueError as error:
                refused += "is damaged" in str(error)
                continue
            assert explain(predictor, values, 1)["neighbours"]
            assert np.isfinite(predictor.answer(values, "confidence").details).all()
    assert refused > 70
