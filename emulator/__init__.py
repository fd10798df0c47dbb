"""Runs AMD CDNA GPU assembly on an ordinary CPU."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from cdna_emu.isa.errors import AssemblyError, Error

if TYPE_CHECKING:
    from cdna_emu import mfma
    from cdna_emu.arguments import Packed
    from cdna_emu.buffers import Strided
    from cdna_emu.findings import Finding, KernelError
    from cdna_emu.launch import Launch, Result
    from cdna_emu.module import Kernel, Module, assemble, disassemble, load

# Names are imported on first use, so that commands which run nothing start quickly.
_HOMES = {
    "arguments": ("Packed",),
    "buffers": ("Strided",),
    "findings": ("Finding", "KernelError"),
    "launch": ("Launch", "Result"),
    "module": ("Kernel", "Module", "assemble", "disassemble", "load"),
}
__all__ = [
    "AssemblyError",
    "Error",
    "Finding",
    "Kernel",
    "KernelError",
    "Launch",
    "Module",
    "Packed",
    "Result",
    "Strided",
    "assemble",
    "disassemble",
    "load",
    "mfma",
]


def __getattr__(name: str) -> object:
    if name == "mfma":
        return import_module("cdna_emu.mfma")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"cdna_emu.{home}"), name)
    raise AttributeError(f"module 'cdna_emu' has no attribute {name!r}")
