"""Compressed files."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from knear.tables import limits
from knear.tables.wording import listing

ZIP = b"PK\3\4"
_STREAMS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}  # of Excel's formats, and OpenDocument's
_DAMAGE = EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def unpack(path: Path, spare: Path) -> None:
    """Replace a compressed file by its content. A workbook is only measured."""
    start = signature(path)
    try:
        if start.startswith(ZIP):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                limits.check(size, limits.UNPACKED_BYTES, "bytes unpacked")
                if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                    _copy(archive.open(_only_file(archive)), spare)
        for mark, opened in _STREAMS.items():
            if start.startswith(mark):
                _copy(opened(path), spare)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno:  # a fault of the disk, not of the file
            raise
        raise ValueError(f"it cannot be read: {error}") from error
    if spare.exists():
        spare.replace(path)


def _only_file(archive: zipfile.ZipFile) -> str:
    files = [each.filename for each in archive.infolist() if not each.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names)} files ({listing(names, 5)}); unpack the table")
    return names[0]


def _copy(source: Any, path: Path) -> None:
    with source, path.open("wb") as target:
        for block in iter(partial(source.read, 1 << 20), b""):
            target.write(block)
            if target.tell() > limits.UNPACKED_BYTES:
                most = f"{limits.UNPACKED_BYTES:,} bytes unpacked"
                raise ValueError(f"it is over the limit of {most}; unpack it first")
