"""Arguments on their way into Triton, and from Triton's launcher to the emulator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import ml_dtypes
import numpy as np
from triton.backends.driver import decompose_descriptor, expand_signature
from triton.runtime.jit import TensorWrapper

from cdna_emu import Error, Strided
from cdna_emu.buffers import buffer_bytes, is_buffer

_SCALARS: dict[str, Any] = {
    **dict.fromkeys(("i1", "u1"), np.bool_),
    **{f"i{bits}": np.dtype(f"i{bits // 8}").type for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"u{bits // 8}").type for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": np.dtype(f"f{bits // 8}").type for bits in (16, 32, 64)},
    "f32": np.float32,
    "bf16": ml_dtypes.bfloat16,
}


class TensorLike(np.ndarray[Any, Any]):
    """A view of a NumPy array with the torch methods that Triton and its autotuner call."""

    @property
    def dtype(self) -> Any:
        """Triton tells types apart by their hashes, and several fp8 types share one. Their names differ."""
        dtype = np.asarray(self).dtype
        return dtype.name if dtype.kind == "V" else dtype

    def data_ptr(self) -> int:
        return self.ctypes.data

    def ptr_range(self) -> int:
        return len(buffer_bytes(Strided(self), "an argument")[0])

    def zero_(self) -> None:
        self[...] = 0

    def clone(self) -> TensorLike:
        return self.copy()

    def copy_(self, source: TensorLike) -> None:
        self[...] = source


def for_triton(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(TensorLike)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        items = [for_triton(item) for item in value]
        return getattr(type(value), "_make", tuple)(items)
    return value


def flattened(kind: Any) -> list[str]:
    """The types of the kernel arguments that a Python argument becomes."""
    if isinstance(kind, tuple):
        return [part for each in kind for part in flattened(each)]
    return [] if kind == "constexpr" else list(expand_signature([kind], None, "tensordesc"))


def for_emulator(kind: Any, value: Any, name: str) -> Iterator[object]:
    """The kernel arguments that a Python argument of a Triton type becomes."""
    if isinstance(kind, tuple):
        for part_kind, part in zip(kind, value, strict=True):
            yield from for_emulator(part_kind, part, name)
    elif kind.startswith("tensordesc"):
        yield from for_emulator(tuple(flattened(kind)), decompose_descriptor(value), name)
    elif kind.startswith("*"):
        tensor = value.base if isinstance(value, TensorWrapper) else value
        if tensor is not None and not is_buffer(tensor):
            raise Error(f"{name} is a pointer, so it takes an array or a CPU tensor, not {type(tensor).__name__}")
        yield None if tensor is None else Strided(tensor)
    elif kind != "constexpr":
        yield _SCALARS[kind](value)
