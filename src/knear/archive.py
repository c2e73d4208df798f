"""Files of named arrays under a JSON header, and writes that replace a file whole or not at all.

docs/index-format.md gives the layout. Loading parses JSON and maps numbers: it runs no code.
"""

import json
import math
import mmap
import os
import re
import stat
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FilePath = str | os.PathLike[str]

_MAGIC = b"\x89KNEAR\r\n"
_PREFIX = struct.Struct("<8sQQ")  # magic, bytes in the file, bytes of JSON
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 64  # a cache line, and the widest vector load
_PLAIN_KINDS = "biuf"
_MAPPING_LOCKS = os.name == "nt"  # Windows lets nobody save over a mapped file, so we copy it
_ILL_FORMED = AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError


class Archive(NamedTuple):
    """`kind` says what the file holds, and `version` which edition of that kind's format."""

    kind: str
    version: int
    header: Mapping[str, Any]  # strict JSON: no NaN or infinity
    arrays: Mapping[str, NDArray[Any]]  # booleans, integers or floats


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes `path`'s place if all goes well.

    A link's target is replaced, and keeps its permissions. A pipe or device is written directly.
    """
    old = os.stat(path) if os.path.exists(path) else None
    if old and not (stat.S_ISREG(old.st_mode) or stat.S_ISDIR(old.st_mode)):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".knear-{os.urandom(6).hex()}{''.join(target.suffixes[-2:])}")
    try:
        if old:
            open(path, "ab").close()  # refuses a folder or a read-only file, as writing would
        draft.touch(stat.S_IMODE(old.st_mode) if old else 0o666, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        if old:
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def save(path: FilePath, archive: Archive) -> None:
    """Write `archive` atomically. Column-major arrays stay column-major."""
    layout, blocks, end = {}, [], 0
    for name, array in archive.arrays.items():
        if array.dtype.kind not in _PLAIN_KINDS:
            raise ValueError(f"array {name!r} holds {array.dtype}, but only numbers can be saved")
        dtype = array.dtype.newbyteorder("<")
        order: Any = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        layout[name] = {"dtype": dtype.str, "shape": array.shape, "order": order, "offset": end}
        padding = bytes(-array.nbytes % _ALIGNMENT)
        blocks += [array.astype(dtype, copy=False).ravel(order).data, memoryview(padding)]
        end += array.nbytes + len(padding)
    text = json.dumps(archive._asdict() | {"arrays": layout}, allow_nan=False).encode()
    text += b" " * (-(_PREFIX.size + len(text)) % _ALIGNMENT)
    prefix = _PREFIX.pack(_MAGIC, _PREFIX.size + len(text) + end + _CHECKSUM.size, len(text))
    with replacing(path) as draft, draft.open("wb") as file:
        checksum = 0
        for block in memoryview(prefix + text), *blocks:
            file.write(block)
            checksum = zlib.crc32(block, checksum)
        file.write(_CHECKSUM.pack(checksum))


def load(path: FilePath, kind: str, newest_version: int) -> Archive:
    """Map a file read-only. Raises ValueError unless it is a whole `kind` that we can read."""
    content, text_size = _verified(path, kind)
    with refusing_damage(path):
        found = Archive(**json.loads(bytes(content[:text_size])))
        is_newer = found.version > newest_version
    if found.kind != kind:
        raise ValueError(f"{path} is a knear {found.kind!r} file, not a knear {kind} file")
    if is_newer:
        raise ValueError(
            f"{path} was saved by a newer knear, in {kind} format {found.version}; "
            f"this one reads up to format {newest_version}, so upgrade it"
        )
    with refusing_damage(path):
        layout: Mapping[str, Any] = found.arrays
        arrays = {name: _array(content[text_size:], **entry) for name, entry in layout.items()}
    return found._replace(arrays=arrays)


@contextmanager
def refusing_damage(path: FilePath) -> Iterator[None]:
    """Report a missing or ill-formed part of a loaded file as a ValueError that names the file."""
    try:
        yield
    except _ILL_FORMED as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged: {cause}") from error


def _verified(path: FilePath, kind: str) -> tuple[memoryview, int]:
    """What lies between the prefix and the checksum, and how much of that is JSON."""
    with open(path, "rb") as file:
        prefix = file.read(_PREFIX.size)
        if not _MAGIC.startswith(prefix[: len(_MAGIC)]):
            raise ValueError(f"{path} is not a knear {kind} file")
        if len(prefix) < _PREFIX.size:
            raise ValueError(f"{path} is truncated: it has only {len(prefix)} bytes")
        whole = _content(file)
    _, size, text_size = _PREFIX.unpack(prefix)
    if len(whole) < size:
        raise ValueError(f"{path} is truncated: it has {len(whole)} of its {size} bytes")
    covered, checksum = whole[: -_CHECKSUM.size], whole[-_CHECKSUM.size :]
    if _CHECKSUM.pack(zlib.crc32(covered)) != checksum:
        raise ValueError(f"{path} is damaged: its checksum does not match")
    return covered[_PREFIX.size :], text_size


def _content(file: BufferedReader) -> memoryview:
    if not _MAPPING_LOCKS:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    copy = mmap.mmap(-1, os.fstat(file.fileno()).st_size)  # aligned, as a bytes object is not
    file.seek(0)
    file.readinto(copy)
    return memoryview(copy).toreadonly()


def _array(data: memoryview, dtype: str, shape: list[int], order: Any, offset: int) -> NDArray[Any]:
    is_plain = re.fullmatch(f"[<>|][{_PLAIN_KINDS}][0-9]+", dtype)
    if not is_plain or min(shape, default=0) < 0 or offset % _ALIGNMENT:
        raise ValueError("an array's type, shape or offset is invalid")
    flat = np.frombuffer(data, dtype, math.prod(shape), offset)
    return flat.astype(flat.dtype.newbyteorder("="), copy=False).reshape(shape, order=order)
