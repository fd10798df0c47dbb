"""Loaded programs and their kernels."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from cdna_emu.arguments import Packed, signature
from cdna_emu.checks import hazards, lds_order, waits
from cdna_emu.checks.selection import Checks
from cdna_emu.checks.suspects import Suspect
from cdna_emu.engine.address_space import Buffer, load_image
from cdna_emu.engine.code import Code, Plan
from cdna_emu.engine.execution import Progress
from cdna_emu.engine.state import Array
from cdna_emu.geometry import Extent
from cdna_emu.isa.encoding import printer
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.loader import assemble_program, load_program
from cdna_emu.isa.program import KernelInfo, Program
from cdna_emu.isa.semantics.flow import INDIRECT_JUMPS
from cdna_emu.isa.targets import DEFAULT_TARGET, Target, find_target
from cdna_emu.launch import MAX_INSTRUCTIONS, Launch, Result
from cdna_emu.listing import Listing

if TYPE_CHECKING:
    from cdna_emu.profile import Profile
    from cdna_emu.trace import Trace

FilePath = str | os.PathLike[str]


class Kernel:
    def __init__(self, module: Module, info: KernelInfo) -> None:
        self.module, self.info, self.name = module, info, info.name
        self._codes: dict[Plan, Code] = {}
        self._suspects: dict[frozenset[str], tuple[Suspect, ...]] = {}

    def __repr__(self) -> str:
        return f"<Kernel {self.signature} for {self.module.target}>"

    @property
    def signature(self) -> str:
        return signature(self.info)

    def launch(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[object] | Packed = (),
        lds_bytes: int = 0,
        *,
        checks: Checks = None,
        threads: int | None = None,
        max_instructions: int = MAX_INSTRUCTIONS,
        progress: Progress | None = None,
    ) -> Result:
        """Runs the kernel on `grid` workgroups, changing the arrays among `args` in place."""
        return Launch(self, grid, block, args, lds_bytes, checks, threads, max_instructions).run(progress)

    def profile(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[object] | Packed = (),
        lds_bytes: int = 0,
        *,
        checks: Checks = None,
        max_instructions: int = MAX_INSTRUCTIONS,
        progress: Progress | None = None,
    ) -> Profile:
        """Like `launch`, and counts what each instruction does."""
        return Launch(self, grid, block, args, lds_bytes, checks, 1, max_instructions).profile(progress)

    def trace(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[object] | Packed = (),
        lds_bytes: int = 0,
        *,
        checks: Checks = None,
        threads: int | None = None,
        max_instructions: int = MAX_INSTRUCTIONS,
        **filters: Any,
    ) -> Trace:
        """Like `launch`, as an iterator with an event for each instruction. `Trace` lists the filters."""
        return Launch(self, grid, block, args, lds_bytes, checks, threads, max_instructions).trace(**filters)

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.module.program, self.info)

    def suspects(self, kinds: frozenset[str]) -> tuple[Suspect, ...]:
        if kinds not in self._suspects:
            checks = [check for kind, check in (("wait", waits), ("hazard", hazards)) if kind in kinds]
            self._suspects[kinds] = tuple(suspect for check in checks for suspect in check.suspects(self.listing))
        return self._suspects[kinds]

    def code(self, plan: Plan) -> Code:
        if plan not in self._codes:
            self._codes[plan] = Code(self.listing, self.info, plan)
        return self._codes[plan]

    @cached_property
    def loads_to_lds(self) -> bool:
        return any(instruction.modifiers.get("lds") for instruction in self.listing.distinct)

    @cached_property
    def may_use_lds(self) -> bool:
        return self.loads_to_lds or any(instruction.family in ("DS", "FLAT") for instruction in self.listing.distinct)

    @cached_property
    def lds_roles(self) -> Array:
        return lds_order.roles(self.listing)

    @cached_property
    def clean_lds_patterns(self) -> Array:
        return np.zeros(lds_order.MEMO_ENTRIES, np.uint64)

    @cached_property
    def has_global_atomics(self) -> bool:
        return any("_atomic_" in instruction.name for instruction in self.listing.distinct)

    @cached_property
    def may_wait_for_other_groups(self) -> bool:
        """Whether a loop can see what other workgroups write while it runs."""
        listing, target = self.listing, self.module.target
        if not any(_sees_other_groups(instruction, target) for instruction in listing.distinct):
            return False
        if listing.loops and any(instruction.name in INDIRECT_JUMPS for instruction in listing.distinct):
            return True
        sites = [site for site, each in enumerate(listing.instructions) if _sees_other_groups(each, target)]
        return any(site in span for site in sites for span in listing.loops)


def _sees_other_groups(instruction: Instruction, target: Target) -> bool:
    name = instruction.name
    if "_inv" in name or "_wbinv" in name:
        return name != "s_icache_inv"
    if "_atomic_" in name:
        return "dst" in instruction.operands
    past_caches = "sc1" if target.generation >= 3 and instruction.family != "SMEM" else "sc0"
    return "_load_" in name and bool(instruction.modifiers.get(past_caches))


class Module:
    def __init__(self, program: Program) -> None:
        self.program, self.target = program, program.target
        self.kernels = {info.name: Kernel(self, info) for info in program.kernels}

    def __repr__(self) -> str:
        return f"<Module {self.program.name} for {self.target}: {', '.join(self.kernels)}>"

    @property
    def code(self) -> bytes:
        """The bytes of `.text`."""
        return b"".join(section.data for section in self.program.sections if section.name == ".text")

    def kernel(self, name: str | None = None) -> Kernel:
        names = ", ".join(self.kernels)
        if name is None and len(self.kernels) != 1:
            raise Error(f"{self.program.name} has {len(self.kernels)} kernels, so name one of them: {names}")
        if name is not None and name not in self.kernels:
            hint = did_you_mean(str(name), self.kernels) or f"; it has {names}"
            raise Error(f"{self.program.name} has no kernel {name}{hint}")
        return self.kernels[names if name is None else name]

    @cached_property
    def image(self) -> Buffer:
        return load_image(self.program)

    def variable(self, name: str, dtype: DTypeLike, count: int = 1) -> Array:
        """A device global or constant as an array. What is written to it lasts from launch to launch."""
        if name not in self.program.symbols:
            raise Error(f"{self.program.name} has no symbol {name}{did_you_mean(name, self.program.symbols)}")
        size = np.dtype(dtype).itemsize * count
        data = self.image.data[self.program.symbols[name] :][:size]
        if len(data) != size:
            raise Error(f"{size:,} bytes from {name} on go past the end of {self.program.name}")
        return data.view(dtype)


def _include_path(folders: Sequence[FilePath]) -> list[Path]:
    library = find_spec("cdna_emu.programs")  # found and not imported, since it builds on this module
    assert library is not None
    return [*map(Path, folders), Path(str(library.origin)).with_name("include")]


def load(
    path: FilePath,
    target: str | None = None,
    *,
    symbols: Mapping[str, int] | None = None,
    include_dirs: Sequence[FilePath] = (),
) -> Module:
    """Loads assembly text or an ELF code object. `symbols` are defined before the first line."""
    return Module(load_program(path, target, symbols=symbols or {}, include_dirs=_include_path(include_dirs)))


def assemble(
    text: str,
    target: str | None = None,
    *,
    name: str = "<text>",
    symbols: Mapping[str, int] | None = None,
    include_dirs: Sequence[FilePath] = (),
) -> Module:
    """Like `load`, for text. `name` stands for the file in messages."""
    folders = _include_path(include_dirs)
    return Module(assemble_program(text, target, name=name, symbols=symbols or {}, include_dirs=folders))


def disassemble(code: bytes, target: str | None = None) -> str:
    """Text that assembles to the same bytes."""
    if not isinstance(code, bytes | bytearray | memoryview):
        raise Error(f"code must be bytes, not {type(code).__name__}")
    return printer.disassemble(bytes(code), find_target(target or DEFAULT_TARGET))
