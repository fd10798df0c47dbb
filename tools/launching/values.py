"""The text of `--arg` as the values that a launch takes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from cdna_emu.arguments import explicit_arguments, signature
from cdna_emu.engine.state import Array
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.program import Argument, KernelInfo
from cdna_emu.tools.launching.element_types import find_type, is_raw, read_number, read_scalar, short_name
from cdna_emu.tools.launching.generators import MOST_BYTES, PARAMETERS, Recipe
from cdna_emu.tools.launching.npy_files import load_array
from cdna_emu.tools.printable import counted

_DEEPEST_STRUCT = 32
_FLOAT_POINTEES = {"half": "f16", "float": "f32", "double": "f64"}
_FORMS = "write FILE.npy, a generator such as zeros:f32:128x64, a scalar such as i32:5, or null"


@contextmanager
def blaming(option: str, text: str) -> Iterator[None]:
    """Says which option an error is about."""
    try:
        yield
    except Error as error:
        raise Error(f"{option} {text}: {error}") from None
    except MemoryError:
        raise Error(f"{option} {text}: there is not enough memory for it") from None


def split_name(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*(\w[\w.]*)\s*=(.*)", text, re.DOTALL)
    return (match[1], match[2].strip()) if match else ("", text.strip())


class ValueReader:
    """Keeps the buffers that it meets by name."""

    def __init__(self, generation: int, seed: int) -> None:
        if seed < 0:
            raise Error(f"--seed must be at least 0, not {seed}")
        self._generation, self._seed = generation, seed
        self._generated_bytes = 0
        self.buffers: dict[str, Array] = {}

    def arguments(self, texts: Sequence[str], kernel: KernelInfo, is_packed: bool) -> list[object]:
        declared = None if is_packed else explicit_arguments(kernel)
        if declared is not None and len(texts) != len(declared):
            raise Error(
                f"the kernel takes {counted(len(declared), 'argument')}, but --arg gave {len(texts)}; "
                f"its signature is {signature(kernel)}"
            )
        values = []
        for index, text in enumerate(_in_order(texts, kernel) if declared else texts):
            with blaming("--arg", text):
                values.append(self._value(text, (declared and declared[index].name) or f"arg{index}", 0))
                if declared:
                    _check_kind(values[-1], declared[index], kernel)
                    _check_pointee(values[-1], declared[index])
                else:
                    _sized(values[-1])
        return values

    def buffer(self, name: str) -> Array:
        if name not in self.buffers:
            known = f"; the buffers are {', '.join(self.buffers)}" if self.buffers else ""
            raise Error(f"there is no buffer {name}{did_you_mean(name, self.buffers) or known}")
        return self.buffers[name]

    def array(self, text: str) -> Array:
        """From a file or a generator."""
        kind = text.partition(":")[0]
        if kind in PARAMETERS:
            recipe = Recipe.read(text, self._generation)
            self._generated_bytes += recipe.nbytes
            if max(self._generated_bytes, *recipe.shape) > MOST_BYTES:
                raise Error(f"it is too large: generators make at most {MOST_BYTES >> 30} GiB in all")
            return recipe.make([self._seed, len(self.buffers)])
        path = os.path.expanduser(text)
        stem, _, suffix = path.rpartition(":")
        if not os.path.exists(path) and _is_file_name(stem):
            return load_array(stem, find_type(suffix, self._generation))
        if ":" in text and not _is_file_name(path):
            raise Error(f"{kind} is not a generator or a file{did_you_mean(kind, PARAMETERS) or '; ' + _FORMS}")
        return load_array(path)

    def _value(self, text: str, default_name: str, depth: int) -> object:
        name, text = split_name(text)
        name = name or default_name
        kind, has_colon, rest = text.partition(":")
        if text.lower() in ("null", "none"):
            return None
        if text.startswith("@"):
            return self.buffer(text[1:])
        if text.startswith(("(", "{")) and not _is_file_name(kind):
            if depth >= _DEEPEST_STRUCT:
                raise Error(f"structs nest at most {_DEEPEST_STRUCT} deep")
            fields = enumerate(_fields(text))
            return tuple(_sized(self._value(field, f"{name}.{n}", depth + 1)) for n, field in fields)
        if re.fullmatch(r"[-+]?(\.?\d[\w.+-]*|inf|nan)", text) and not _is_file_name(text):
            return read_number(text)
        if kind in PARAMETERS or _is_file_name(text) or _is_file_name(text.rpartition(":")[0]) or ":" in rest:
            if name in self.buffers:
                raise Error(f"two buffers are named {name}; to pass the same one again, write @{name}")
            self.buffers[name] = self.array(text)
            return self.buffers[name]
        if kind == "bytes":
            return _hex_bytes(rest)
        if not has_colon:
            raise Error(f"{text!r} is not a value or a file; {_FORMS}")
        return read_scalar(rest, find_type(kind, self._generation))


def _is_file_name(text: str) -> bool:
    if text.lower().endswith((".npy", ".npz")):
        return True
    return ("." in text or os.sep in text) and os.path.exists(os.path.expanduser(text))


def _hex_bytes(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise Error("bytes takes pairs of hexadecimal digits, as in bytes:00ff0000") from None


def _fields(text: str) -> list[str]:
    """Splits a struct at its own commas."""
    fields, depth = [""], 0
    for character in text[1:-1]:
        depth += (character in "({") - (character in ")}")
        if depth < 0:
            break
        if character == "," and not depth:
            fields.append("")
        else:
            fields[-1] += character
    if depth or text[0] + text[-1] not in ("()", "{}"):
        raise Error("its brackets do not match; quote a struct, as in '(a.npy, i32:5)'")
    return fields if fields[-1].strip() else fields[:-1]


def _in_order(texts: Sequence[str], kernel: KernelInfo) -> Sequence[str]:
    """Arguments that all have the metadata's names may come in any order."""
    declared = [argument.name for argument in explicit_arguments(kernel) or ()]
    given = [split_name(text)[0] for text in texts]
    if all(given) and len(set(given)) == len(given) and set(given) == set(declared):
        return [texts[given.index(name)] for name in declared]
    for index, name in enumerate(given):
        if name and name in declared and name != declared[index]:
            raise Error(
                f"--arg {texts[index]} is argument {index}, but the kernel's {name} is argument "
                f"{declared.index(name)}; its signature is {signature(kernel)}"
            )
    return texts


def _sized(value: object) -> object:
    if type(value) in (int, float):
        example = "i32" if isinstance(value, int) else "f32"
        raise Error(f"no metadata gives the size of {value}; add its type, as in {example}:{value}")
    return value


def _check_kind(value: object, argument: Argument, kernel: KernelInfo) -> None:
    if argument.kind == "global_buffer" and not isinstance(value, np.ndarray | np.uint64 | None):
        wanted = "a pointer here, so give FILE.npy, a generator or null"
    elif argument.kind == "by_value" and argument.size > 8 and not isinstance(value, tuple | bytes | np.complex128):
        wanted = f"{argument.size} bytes by value here, so give the fields of a struct, as in '(a.npy, i32:5)'"
    else:
        return
    raise Error(f"the kernel takes {wanted}; its signature is {signature(kernel)}")


def _check_pointee(value: object, argument: Argument) -> None:
    """Catches NumPy's default types, and the wrong float, where the metadata says what a pointer points to."""
    match = re.fullmatch(r"(half|float|double|u?int)\d*\s*\*", argument.type_name)
    if not match or not isinstance(value, np.ndarray) or is_raw(value.dtype):
        return
    given, wanted = short_name(value.dtype), _FLOAT_POINTEES.get(match[1])
    if given != wanted if wanted else value.itemsize == 8:
        raise Error(
            f"it holds {given}, but the kernel declares {argument.type_name}; convert it to {wanted or 'i32'}, "
            f"or pass its bits as u{8 * value.itemsize}"
        )
