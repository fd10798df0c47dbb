"""Lays a launch's arguments out as the kernel expects them."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from cdna_emu.buffers import buffer_bytes, is_buffer, type_name
from cdna_emu.engine.address_space import AddressSpace
from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import Argument, KernelInfo

_POINTER_BYTES = 8
_LARGEST_SEGMENT = 1 << 20
_LDS_POINTER = "dynamic_shared_pointer"
_FLOAT_CODES = {4: "<f", 8: "<d"}
_FLOAT_TYPES = ("half", "float", "double")


class Packed:
    """All of a kernel's arguments as one struct, whatever its metadata says of them. `bytes` make padding."""

    def __init__(self, *fields: object) -> None:
        self.fields = fields


def explicit_arguments(kernel: KernelInfo) -> list[Argument] | None:
    if kernel.arguments is None:
        return None
    return [argument for argument in kernel.arguments if not argument.kind.startswith("hidden_")]


def signature(kernel: KernelInfo) -> str:
    def describe(argument: Argument) -> str:
        kind = {"global_buffer": "pointer", _LDS_POINTER: "LDS pointer"}.get(argument.kind, f"{argument.size} bytes")
        return f"{argument.name}: " * bool(argument.name) + kind + f" ({argument.type_name})" * bool(argument.type_name)

    arguments = explicit_arguments(kernel)
    return f"{kernel.name}({'...' if arguments is None else ', '.join(map(describe, arguments))})"


class Packer:
    """Builds the kernarg segment, and gives each buffer that it meets an address."""

    def __init__(self, kernel: KernelInfo, space: AddressSpace, lds_bytes: int) -> None:
        self._kernel, self._space = kernel, space
        self._dynamic_lds_at = kernel.descriptor["group_segment_fixed_size"] if kernel.descriptor else 0
        self.lds_bytes = self._dynamic_lds_at + lds_bytes  # grows with each LDS pointer
        self.element_types: dict[str, str] = {}  # of each buffer, by its name in messages

    def pack(self, values: Sequence[object] | Packed) -> bytearray:
        expected = explicit_arguments(self._kernel)
        if isinstance(values, Packed):
            return self._struct(values.fields, "field ")[0]
        if not isinstance(values, list | tuple):
            raise Error(f"args must be a list with an item for each argument, not {type(values).__name__}")
        if expected is None:
            return self._struct(values, "argument ")[0]
        if len(values) != len(expected):
            raise self._mismatch(f"the kernel takes {len(expected)} arguments, but {len(values)} were given")
        if any(min(each.offset, each.size) < 0 or each.offset + each.size > _LARGEST_SEGMENT for each in expected):
            raise Error(f"the metadata of {self._kernel.name} puts an argument outside the first megabyte")
        segment = bytearray(max((argument.offset + argument.size for argument in expected), default=0))
        for index, (value, argument) in enumerate(zip(values, expected, strict=True)):
            name = f"argument {index}" + f" ({argument.name})" * bool(argument.name)
            segment[argument.offset : argument.offset + argument.size] = self._described(value, argument, name)
        return segment

    def _mismatch(self, cause: str) -> Error:
        return Error(f"{cause}; its signature is {signature(self._kernel)}")

    def _described(self, value: object, argument: Argument, name: str) -> bytes | bytearray:
        if argument.kind == _LDS_POINTER:
            return self._lds_pointer(value, argument, name).to_bytes(argument.size, "little")
        is_python_number = isinstance(value, int | float) and not isinstance(value, np.generic)
        is_address = value is None or is_buffer(value) or isinstance(value, np.uint64)
        if argument.kind == "global_buffer" and not is_address:
            raise self._mismatch(f"{name} is a pointer, so it takes an array or None, not {type(value).__name__}")
        if isinstance(value, int | float) and is_python_number:
            return self._number(value, argument, name)
        data, _ = self._encode(value, name)
        if len(data) != argument.size:
            given = "a pointer" if value is None or is_buffer(value) else type(value).__name__
            raise self._mismatch(f"{name} has {argument.size} bytes, but {given} of {len(data)} bytes was given")
        return data

    def _lds_pointer(self, size: object, argument: Argument, name: str) -> int:
        if size is None:
            return self._dynamic_lds_at
        if not isinstance(size, int | np.integer) or size < 0:
            raise self._mismatch(f"{name} points into LDS, so it takes a number of bytes, or None for lds_bytes")
        start = self.lds_bytes + -self.lds_bytes % max(argument.align, 1)
        self.lds_bytes = start + int(size)
        return start % (1 << 8 * argument.size)

    def _number(self, number: float, argument: Argument, name: str) -> bytes:
        size, declared = argument.size, argument.type_name
        try:
            if isinstance(number, int) and declared not in _FLOAT_TYPES and size <= 8:
                return number.to_bytes(size, "little", signed=number < 0)
            if declared == "half" or (size in _FLOAT_CODES and not declared.endswith(("int", "long"))):
                return struct.pack(_FLOAT_CODES.get(size, "<e"), number)
        except OverflowError:
            raise self._mismatch(f"{number} does not fit in the {size} bytes of {name}") from None
        raise self._mismatch(f"{name} cannot be {number}; pass a NumPy scalar or a tuple of its type")

    def _encode(self, value: Any, name: str) -> tuple[bytes | bytearray, int]:
        """The bytes of a value, and their alignment."""
        if value is None:
            return bytes(_POINTER_BYTES), _POINTER_BYTES
        if is_buffer(value):
            data, first = buffer_bytes(value, name)
            self.element_types[name] = type_name(value)
            return (self._space.add(name, data) + first).to_bytes(_POINTER_BYTES, "little"), _POINTER_BYTES
        if isinstance(value, tuple):
            fields, alignment = self._struct(value, f"{name}, field ")
            return fields + bytes(-len(fields) % alignment), alignment
        if isinstance(value, bytes | bytearray):
            return value, 1
        if isinstance(value, np.generic) and not isinstance(value, np.str_) and not value.dtype.hasobject:
            return np.asarray(value).tobytes(), value.dtype.alignment
        if isinstance(value, int | float):
            example = "np.int32" if isinstance(value, int) else "np.float32"
            raise Error(f"nothing settles the size of {name}; pass a NumPy scalar such as {example}({value})")
        raise Error(f"{name} is a {type(value).__name__}; pass an array, a NumPy scalar, a tuple of those, or None")

    def _struct(self, fields: Sequence[object], prefix: str) -> tuple[bytearray, int]:
        packed, widest = bytearray(), 1
        for index, field in enumerate(fields):
            data, alignment = self._encode(field, f"{prefix}{index}")
            packed += bytes(-len(packed) % alignment) + data
            widest = max(widest, alignment)
        return packed, widest
