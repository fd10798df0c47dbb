"""NumPy arrays and torch tensors as the bytes that a kernel gets a pointer to. Nothing is ever copied."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cdna_emu.engine.state import Array
from cdna_emu.isa.errors import Error


@dataclass(frozen=True)
class Strided:
    """Passes a view that is not contiguous as a GPU library would: as a pointer to its first element.

    The kernel must follow the strides itself, and may touch all that lies between the view's elements.
    """

    view: Any


def is_buffer(value: object) -> bool:
    torch = sys.modules.get("torch")  # if it has not been imported, this is no tensor
    return isinstance(value, np.ndarray | Strided) or (torch is not None and isinstance(value, torch.Tensor))


def type_name(value: Any) -> str:
    """The element type, as NumPy and ml_dtypes name it."""
    return str((value.view if isinstance(value, Strided) else value).dtype).removeprefix("torch.")


def _from_tensor(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise Error(f"{name} is on the device {tensor.device}; pass a CPU tensor")
    if tensor.layout != torch.strided or tensor.is_conj() or tensor.is_neg() or tensor.is_quantized:
        raise Error(f"{name} does not hold its values plainly in memory (it is sparse, quantized or a lazy view)")
    raw = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}.get(tensor.element_size(), tensor.dtype)
    array: Array = tensor.detach().view(raw).numpy()
    return array


def _as_array(value: Any, name: str) -> Array:
    if not is_buffer(value) or isinstance(value, Strided):
        raise Error(f"{name} wraps a {type(value).__name__} in Strided, which takes an array or a tensor")
    array = np.asarray(value) if isinstance(value, np.ndarray) else _from_tensor(value, name)
    if array.dtype.hasobject:
        raise Error(f"{name} holds Python objects, not numbers")
    if not array.dtype.isnative:
        raise Error(f"{name} is big-endian; convert it with .astype(array.dtype.newbyteorder('='))")
    return array


def buffer_bytes(value: Any, name: str) -> tuple[Array, int]:
    """The bytes that an array spans, and where among them its first element is."""
    array = _as_array(value.view if isinstance(value, Strided) else value, name)
    if array.flags.c_contiguous:
        return array.reshape(-1).view(np.uint8), 0
    if not isinstance(value, Strided):
        raise Error(
            f"{name} is not contiguous in row-major order, and a kernel gets only a pointer; pass a contiguous "
            "copy, or cdna_emu.Strided(view) if the kernel follows the strides itself"
        )
    reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
    lowest = array[tuple(slice(-1, None) if reach < 0 else slice(1) for reach in reaches)].reshape(1)
    span = sum(map(abs, reaches)) + array.itemsize
    return as_strided(lowest.view(np.uint8), (span,), (1,)), -sum(reach for reach in reaches if reach < 0)
