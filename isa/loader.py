"""Turns source text or a code object into a `Program`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from cdna_emu.isa.assembler.source import decode_text, read_bytes, read_file
from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import Program
from cdna_emu.isa.targets import find_target

_NO_SYMBOLS: Mapping[str, int] = MappingProxyType({})


def load_program(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    symbols: Mapping[str, int] = _NO_SYMBOLS,
    include_dirs: Sequence[Path] = (),
) -> Program:
    """Loads assembly text or an ELF code object; `-` is standard input. `symbols` is like llvm-mc's `--defsym`."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"the file to load must be given as a path, not {type(path).__name__}")
    name = os.fspath(path)
    if name == "-":
        name, data = "<stdin>", read_bytes(sys.stdin.buffer, "standard input")
    else:
        data = read_file(name)
    if data.startswith(b"\x7fELF"):
        from cdna_emu.isa.elf import read_code_object

        if symbols:
            raise Error(f"{name} is a code object, so symbols cannot be defined for it")
        return read_code_object(data, name, find_target(target) if target else None)
    program = assemble_program(decode_text(data, name), target, name=name, symbols=symbols, include_dirs=include_dirs)
    if not any(section.executable and section.data for section in program.sections):
        raise Error(f"{name} has no instructions")
    return program


def assemble_program(
    text: str,
    target: str | None = None,
    *,
    name: str = "<text>",
    symbols: Mapping[str, int] = _NO_SYMBOLS,
    include_dirs: Sequence[Path] = (),
) -> Program:
    """Assembles and links `text`. `.include` looks beside the including file, in `include_dirs`, and then here."""
    from cdna_emu.isa.assembler.driver import assemble

    if not isinstance(text, str):
        raise Error(f"assembly text must be a str, not {type(text).__name__}; to read a file, load it")
    program = assemble(text, name, find_target(target) if target else None, symbols, include_dirs)
    return replace(program, ecc=False) if "sramecc-" in str(target) else program
