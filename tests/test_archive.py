import json
import os
import stat
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from knear import archive

ARRAYS = {
    "rows": np.arange(12.0).reshape(4, 3),
    "columns": np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
    "strided": np.arange(10)[::3],
    "big_endian": np.arange(5, dtype=">i4"),
    "flags": np.array([True, False]),
    "empty": np.empty((0, 3)),
    "scalar": np.array(7.5),
}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "thing.bin"
    archive.save(path, archive.Archive("thing", 2, {"name": "né", "k": [1, 2]}, ARRAYS))
    return path


def test_round_trip_maps_aligned_read_only_arrays(saved):
    loaded = archive.load(saved, "thing", 3)
    assert loaded[:3] == ("thing", 2, {"name": "né", "k": [1, 2]})
    for name, original in ARRAYS.items():
        array = loaded.arrays[name]
        np.testing.assert_array_equal(array, original.astype(array.dtype), strict=True)
        assert array.dtype == original.dtype.newbyteorder("=")
        assert not array.flags.writeable
        assert array.size == 0 or array.ctypes.data % 64 == 0
    assert loaded.arrays["columns"].flags.f_contiguous


def test_saving_over_a_mapped_file_leaves_its_readers_intact(saved):
    loaded = archive.load(saved, "thing", 2)
    archive.save(saved, archive.Archive("thing", 2, {}, {}))
    np.testing.assert_array_equal(loaded.arrays["rows"], ARRAYS["rows"])


def test_every_truncation_and_every_changed_byte_is_refused(saved):
    whole = saved.read_bytes()
    for position in range(len(whole)):
        saved.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="truncated"):
            archive.load(saved, "thing", 2)
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        with pytest.raises(ValueError, match=r"damaged|truncated|not a knear thing"):
            archive.load(saved, "thing", 2)


def test_other_kinds_and_newer_versions_are_refused(saved):
    with pytest.raises(ValueError, match="'thing' file, not a knear index file"):
        archive.load(saved, "index", 2)
    with pytest.raises(ValueError, match="newer knear"):
        archive.load(saved, "thing", 1)


def sealed(path, text):
    """A file with a right checksum, this JSON, and 64 bytes of arrays."""
    body = struct.pack("<8sQQ", b"\x89KNEAR\r\n", len(text) + 92, len(text))
    body += text.encode() + bytes(64)
    path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    return path


@pytest.mark.parametrize(
    ("key", "wrong"),
    [
        *(("shape", [99]), ("shape", [-1]), ("offset", 128), ("offset", -64)),
        *(("dtype", "O"), ("dtype", "f8,("), ("dtype", None)),
    ],
)
def test_a_wrong_layout_under_a_right_checksum_is_refused(tmp_path, key, wrong):
    entry = {"dtype": "<f8", "shape": [8], "order": "C", "offset": 0, key: wrong}
    text = json.dumps({"kind": "thing", "version": 1, "header": {}, "arrays": {"a": entry}})
    with pytest.raises(ValueError, match="is damaged"):
        archive.load(sealed(tmp_path / "file", text.ljust(232)), "thing", 1)


def test_endlessly_nested_json_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is damaged"):
        archive.load(sealed(tmp_path / "file", "[" * 100_000), "thing", 1)


def test_a_kill_during_a_save_keeps_the_old_file(saved):
    program = f"""
import os, zlib, numpy as np
from knear import archive
zlib.crc32 = lambda block, _: os.kill(os.getpid(), 9) if block.nbytes > 1000 else 0
archive.save({str(saved)!r}, archive.Archive("thing", 2, {{}}, {{"a": np.ones(100_000)}}))
"""
    before = saved.read_bytes()
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    assert saved.read_bytes() == before


def test_objects_are_never_saved(tmp_path):
    with pytest.raises(ValueError, match="only numbers"):
        archive.save(tmp_path / "x", archive.Archive("thing", 1, {}, {"a": np.array([{}])}))


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(saved):
    def fill_the_disk():
        with archive.replacing(saved) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    before = saved.read_bytes()
    with pytest.raises(OSError, match="disk full"):
        fill_the_disk()
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_replacing_follows_links_and_keeps_permissions(saved):
    link, ordinary = saved.with_name("link"), saved.with_name("ordinary")
    ordinary.touch()
    assert saved.stat().st_mode == ordinary.stat().st_mode
    saved.chmod(0o640)
    link.symlink_to(saved)
    with archive.replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert saved.read_text() == "new"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o640


def test_a_pipe_is_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with archive.replacing(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"


def test_errors_name_the_target(tmp_path):
    empty = archive.Archive("thing", 1, {}, {})
    with pytest.raises(FileNotFoundError, match=r"out\.bin"):
        archive.save(tmp_path / "absent" / "out.bin", empty)
    with pytest.raises(IsADirectoryError):
        archive.save(tmp_path, empty)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of mappings in /proc")
@pytest.mark.parametrize("as_on_windows", [False, True])
def test_saving_over_a_loaded_file(monkeypatch, saved, as_on_windows):
    """Windows refuses to replace a file for as long as anybody has it mapped."""
    monkeypatch.setattr(archive, "_MAPPING_LOCKS", as_on_windows)
    loaded = archive.load(saved, "thing", 2)
    assert (str(saved) in Path("/proc/self/maps").read_text()) != as_on_windows
    archive.save(saved, loaded._replace(arrays={"rows": -loaded.arrays["rows"]}))
    rows = loaded.arrays["rows"]
    assert (rows.ctypes.data % 64, rows.flags.writeable) == (0, False)
    np.testing.assert_array_equal(rows, ARRAYS["rows"])
    np.testing.assert_array_equal(archive.load(saved, "thing", 2).arrays["rows"], -rows)
