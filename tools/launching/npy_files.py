"""Reads and writes `.npy` files. Nothing is unpickled, and no file is left half written."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Mapping
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from cdna_emu.engine.state import Array
from cdna_emu.isa.errors import Error
from cdna_emu.tools.launching.element_types import DType, is_foreign, is_raw, short_name

_HEADER_BYTES = 1 << 14  # more than NumPy accepts
_OTHER_FORMATS = {
    b"PK": "is a zip archive (.npz or torch.save), not a .npy file; write each array with numpy.save",
    b"\x80": "is a pickle, not a .npy file; write the array with numpy.save",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"version https://git-lfs": "is a Git LFS pointer; fetch the array with git lfs pull",
}


def load_array(path: str, view: DType | None = None) -> Array:
    """A writable copy in row-major order and the host's byte order. `view` gives raw bits their type."""
    if not os.path.isfile(path):
        raise Error(f"{path} is not a regular file" if os.path.exists(path) else f"there is no file {path}")
    with open(path, "rb") as file:
        shape, is_fortran, dtype = _read_header(file, path)
        size, present = prod(shape) * dtype.itemsize, os.path.getsize(path) - file.tell()
        if present < size:
            raise Error(f"{path} is truncated: its header promises {size:,} bytes of data, and it has {present:,}")
        if present > size:
            raise Error(f"{path} has {present - size:,} bytes after its array; it is damaged, or holds several arrays")
        flat = np.fromfile(file, dtype, prod(shape))
    array = flat.reshape(shape, order="F" if is_fortran else "C").astype(dtype.newbyteorder("="), "C", copy=False)
    return array if view is None else _viewed(array, view, path)


def _read_header(file: BinaryIO, path: str) -> tuple[tuple[int, ...], bool, DType]:
    start = file.read(_HEADER_BYTES)
    if not start.startswith(npy.MAGIC_PREFIX):
        cause = next((cause for magic, cause in _OTHER_FORMATS.items() if start.startswith(magic)), None)
        raise Error(f"{path} {cause or ('is not a .npy file; write it with numpy.save' if start else 'is empty')}")
    # NumPy writes ml_dtypes' float8_e5m2 as a one-byte float, which it then cannot read.
    header = io.BytesIO(start.replace(b"'<f1'", b"'|V1'", 1))
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):
            shape, is_fortran, dtype = read(header)
        np.broadcast_to(0, shape)  # refuses a shape that no array can have
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
        raise Error(f"{path} has a damaged or truncated header") from None
    if dtype.hasobject:
        raise Error(f"{path} holds pickled Python objects, which are never loaded; save an array of numbers")
    if dtype.kind not in "biufcV" or not dtype.itemsize or dtype.subdtype:
        raise Error(f"{path} holds {'text' if dtype.kind in 'SU' else dtype.name}, not numbers")
    file.seek(header.tell())
    return shape, is_fortran, dtype


def _viewed(array: Array, view: DType, path: str) -> Array:
    has_bits = is_raw(array.dtype) or is_raw(view) or (array.dtype.kind == "i" and is_foreign(view))
    if array.dtype != view and not (has_bits and array.itemsize == view.itemsize):
        raise Error(
            f"{path} holds {short_name(array.dtype)}, not {short_name(view)} or its raw bits; "
            "a type after a file name converts nothing, so use .astype() before saving"
        )
    return array.view(view)


def check_destination(text: str) -> Path:
    """The file that saving to `text` would replace, if that can be done."""
    path = Path(os.path.realpath(os.path.expanduser(text)))
    if text.endswith(os.sep) or (path.exists() and not path.is_file()):
        raise Error(f"cannot save to {text}: it is a folder or a device")
    if not path.parent.is_dir():
        raise Error(f"cannot save to {text}: there is no folder {path.parent}")
    if path.exists() and not os.access(path, os.W_OK):
        raise Error(f"cannot save to {text}: it is read-only")
    try:
        _draft_of(path, 0).touch(exist_ok=False)
        _draft_of(path, 0).unlink()
    except OSError as error:
        raise Error(f"cannot save to {text}: {error.strerror}") from None
    return path


def _draft_of(path: Path, number: int) -> Path:
    return path.with_name(f".cdna-emu-{os.getpid()}-{number}.tmp")


def save_arrays(arrays: Mapping[Path, Array]) -> None:
    """Replaces no file until all are written."""
    drafts = {path: _draft_of(path, number) for number, path in enumerate(arrays)}
    try:
        for path, array in arrays.items():
            try:
                with drafts[path].open("xb") as file:
                    np.save(file, array.view(f"V{array.itemsize}") if is_foreign(array.dtype) else array)
            except OSError as error:
                raise Error(f"cannot save to {path}: {error.strerror or error}") from None
            if path.exists():
                drafts[path].chmod(path.stat().st_mode)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
