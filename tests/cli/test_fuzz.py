"""Damaged models and garbled points end in an answer or a ValueError, in bounded time and space."""

import contextlib
import random
import zlib
from pathlib import Path

import pytest

from knear import load_model
from knear.cli.points import parse_points, parse_query
from tests.processes import run_python

SAVED = Path(__file__).parents[1] / "saved" / "model-1.knear"
ROW = {"mass": ["52 g"], "picked": ["2024-07-02"], "colour": ["purple"]}
CAPPED = """
import resource
from tests.cli import test_fuzz
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
print(test_fuzz.{}({!r}))
"""


def damaged_models(folder):
    """Each has a few bytes changed and is sealed again. Returns how many were refused."""
    draw, refused = random.Random(0), 0
    for attempt in range(1500):
        content = bytearray(SAVED.read_bytes()[:-4])
        for _ in range(draw.randint(1, 3)):
            patch = draw.choice(
                [draw.randbytes(1), b"9", b"-", b"9999999999", b"1e99", b"\xff\x7f"]
            )
            at = draw.randrange(len(content) - len(patch))
            content[at : at + len(patch)] = patch
        path = Path(folder, f"{attempt}.knear")
        path.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))
        try:
            model = load_model(path)
            assert len(model.predict(ROW)) == 1
        except ValueError:
            refused += 1
    return refused


def garbled_points(_):
    """Long runs of each short pattern, which would show a search that backtracks."""
    draw, refused = random.Random(0), 0
    for _ in range(300):
        start, run, end = (
            "".join(draw.choices("1,. ;\n([]e-", k=draw.randint(1, 2))) for _ in "abc"
        )
        text = f"1{start}{run * 50_000}{end}"
        with contextlib.suppress(ValueError):
            parse_query(text)
        try:
            assert len({len(point) for point in parse_points(text)}) == 1
        except ValueError:
            refused += 1
    return refused


@pytest.mark.parametrize(("fuzz", "attempts"), [(damaged_models, 1500), (garbled_points, 300)])
def test_within_a_cap_on_time_and_memory(fuzz, attempts, tmp_path):
    refused = run_python(CAPPED.format(fuzz.__name__, str(tmp_path)), OMP_NUM_THREADS=1)
    assert attempts / 2 < int(refused) < attempts
