"""A linked program, whether it came from text or from a code object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cdna_emu.isa.targets import Target


class Origin(NamedTuple):
    """The line of Triton, HIP or Mojo that a `.loc` directive names."""

    file: str
    line: int
    column: int


class SourceLine(NamedTuple):
    """Where an instruction was written. Inside a macro, `file` and `line` point into the macro's body."""

    file: str
    line: int
    text: str  # the instruction, with macro arguments filled in and no comment
    origin: Origin | None = None
    callers: tuple[tuple[str, int], ...] = ()  # file and line of each macro call around it, innermost first

    @property
    def outer_place(self) -> tuple[str, int]:
        """The file and line of the outermost macro call, or of the instruction itself."""
        return self.callers[-1] if self.callers else (self.file, self.line)


class Section(NamedTuple):
    name: str
    address: int
    data: bytes
    writable: bool
    executable: bool


class Argument(NamedTuple):
    """An entry of a kernel's `.args` metadata."""

    offset: int
    size: int
    kind: str  # .value_kind: global_buffer, by_value, hidden_block_count_x, ...
    name: str = ""
    type_name: str = ""
    align: int = 1  # .pointee_align, of a dynamic_shared_pointer


@dataclass(frozen=True)
class KernelInfo:
    """A kernel's entry point, descriptor and metadata."""

    name: str
    entry: int
    # The descriptor's fields under the names of the .amdhsa_ directives, without that prefix. Each is present, on
    # every target. next_free_vgpr is rounded up to the allocation. None for a bare file.
    descriptor: Mapping[str, int] | None
    arguments: tuple[Argument, ...] | None = None  # hidden ones too; None without metadata
    metadata: Mapping[str, object] = field(default_factory=dict)  # the kernel's entry in amdhsa.kernels
    has_lost_descriptor: bool = False  # it is from a listing of compiled code


@dataclass(frozen=True)
class Program:
    """Addresses count from the start of the image, and references between sections are already resolved."""

    name: str  # the file, for messages
    target: Target
    sections: tuple[Section, ...]  # those that are loaded, by address
    symbols: Mapping[str, int]  # labels and their addresses
    kernels: tuple[KernelInfo, ...]
    pointers: tuple[int, ...] = ()  # addresses of 64-bit words to which a loader adds the image's own address
    lines: Mapping[int, SourceLine] = field(default_factory=dict)  # by instruction address; empty for a binary
    files: Mapping[str, list[str]] = field(default_factory=dict)  # the lines of each source file
    undefined: Mapping[int, str] = field(default_factory=dict)  # by instruction address, a symbol that nothing defines
    ecc: bool = True  # false if the code is for `sramecc-`
