"""Places sections, applies relocations and finds the kernels, for source text and code objects alike."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cdna_emu.isa import descriptor, limits, metadata
from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import KernelInfo, Program, Section
from cdna_emu.isa.targets import DEFAULT_TARGET, GFX942, GFX950, TARGETS, Target, find_target

GOT = ".got"
_SECTION_GAP = 256  # so that an access just past one section does not land in the next
_PROCESSOR = re.compile(r"gfx[\da-f]+(?:-\d+)?(?:-generic)?", re.IGNORECASE)


def choose_target(declared: str, requested: Target | None) -> Target:
    """The target of a file that names one, as a processor or inside a triple."""
    match = _PROCESSOR.search(declared)
    name = match[0].lower() if match else declared
    if re.match(r"gfx1\d(?:\w\w|-)", name):
        raise Error(f"this is RDNA code for {name}; the CDNA targets are {', '.join(TARGETS)}")
    suitable = (GFX942, GFX950) if name == "gfx9-4-generic" else (find_target(name),)
    if requested is not None and requested not in suitable:
        raise Error(f"the file is for {name}, but the target is {requested}")
    return requested or (DEFAULT_TARGET if DEFAULT_TARGET in suitable else suitable[0])


def check_image_size(size: int) -> None:
    if size > limits.IMAGE_BYTES:
        raise Error(f"the sections would take {size:,} bytes; the limit is {limits.IMAGE_BYTES >> 20} MiB")


@dataclass(eq=False)
class OpenSection:
    """A section that can still grow or be patched."""

    name: str
    writable: bool = False
    executable: bool = False
    loaded: bool = True
    alignment: int = 1
    data: bytearray = field(default_factory=bytearray)
    address: int | None = None

    @property
    def start(self) -> int:
        if self.address is None:
            raise Error(f'section {self.name} is not loaded; give it the flag "a"')
        return self.address

    def patch(self, offset: int, size: int, value: int) -> None:
        if not 0 <= offset <= len(self.data) - size:
            raise Error(f"a relocation lies outside section {self.name}")
        self.data[offset : offset + size] = (value & (1 << 8 * size) - 1).to_bytes(size, "little")


class Relocation(NamedTuple):
    """How an address is turned into the bits of a field."""

    size: int
    relative: bool = False  # to the field's own address
    shift: int = 0
    through_got: bool = False


# By the name that follows @ in source text, with the ELF type number.
RELOCATIONS = {
    "abs32@lo": (1, Relocation(4)),
    "abs32@hi": (2, Relocation(4, shift=32)),
    "abs64": (3, Relocation(8)),
    "rel32": (4, Relocation(4, relative=True)),
    "rel64": (5, Relocation(8, relative=True)),
    "abs32": (6, Relocation(4)),
    "gotpcrel": (7, Relocation(4, relative=True, through_got=True)),
    "gotpcrel32@lo": (8, Relocation(4, relative=True, through_got=True)),
    "gotpcrel32@hi": (9, Relocation(4, relative=True, shift=32, through_got=True)),
    "rel32@lo": (10, Relocation(4, relative=True)),
    "rel32@hi": (11, Relocation(4, relative=True, shift=32)),
}


class Symbol(NamedTuple):
    name: str
    value: int = 0
    in_image: bool = False  # an address that moves with the image, not a plain number
    missing: bool = False


def _joins_text(section: OpenSection) -> bool:
    """As with ld.lld, the section of an inline function or a template ends up in `.text`."""
    return section.address is None and section.executable and f"{section.name}.".startswith(".text.")


class Linker:
    def __init__(self, sections: Iterable[OpenSection]) -> None:
        """Gives an address to each section that has none: `.text` comes first, at 0."""
        self.sections = sorted(sections, key=lambda section: (not _joins_text(section), section.name != ".text"))
        self._text_parts = [section for section in self.sections if _joins_text(section)]
        self.pointers: list[int] = []
        self.undefined: dict[int, str] = {}
        self._end = 0
        self._slots: dict[Symbol, int] = {}
        self._got = OpenSection(GOT, alignment=8)
        for section in (*self.sections, self._got):
            self._place(section)

    def _place(self, section: OpenSection) -> None:
        if section.address is None:
            gap = 0 if _joins_text(section) else _SECTION_GAP
            alignment = max(section.alignment, gap, 4)
            section.address = -(-(self._end + gap) // alignment) * alignment
        self._end = max(self._end, section.address + len(section.data))
        check_image_size(self._end)

    def _got_slot(self, symbol: Symbol) -> Symbol:
        if symbol not in self._slots:
            self._slots[symbol] = offset = len(self._got.data)
            self._got.data += bytes(8)
            self.relocate(self._got, offset, Relocation(8), symbol, 0)
        return Symbol(symbol.name, self._got.start + self._slots[symbol], in_image=True)

    def relocate(self, section: OpenSection, offset: int, kind: Relocation, symbol: Symbol, addend: int) -> None:
        place = section.start + offset
        if symbol.missing and section.executable:
            self.undefined[place - 4] = symbol.name  # a literal always follows one word of instruction
        if kind.through_got:
            symbol = self._got_slot(symbol)
        value = symbol.value + addend
        if kind.relative:
            value -= place
        elif symbol.in_image:
            if kind.size != 8:
                raise Error(
                    f"the address of {symbol.name or 'a label'} is not known until the program is loaded, and does "
                    f"not fit in {8 * kind.size} bits; use .quad, or s_getpc_b64 with @rel32@lo and @rel32@hi"
                )
            self.pointers.append(place)
        section.patch(offset, kind.size, value >> kind.shift)

    def branch(self, section: OpenSection, offset: int, destination: int) -> None:
        """Fills in the branch that starts at `offset`."""
        dwords, rest = divmod(destination - (section.start + offset + 4), 4)
        if rest:
            raise Error("the branch target is not a multiple of 4 bytes away")
        if not -(1 << 15) <= dwords < 1 << 15:
            raise Error(f"the branch target is {dwords:,} dwords away, but a branch reaches only 32,767")
        section.patch(offset, 2, dwords)

    def _joined_sections(self) -> list[OpenSection]:
        text = OpenSection(".text", executable=True, address=0)
        for part in self._text_parts:
            text.data += bytes(part.start - len(text.data)) + part.data
        others = [*self.sections[len(self._text_parts) :], self._got]
        return [text, *others] if self._text_parts else others

    def program(
        self,
        name: str,
        target: Target,
        symbols: Mapping[str, int],
        entries: Mapping[str, metadata.Metadata],
        functions: Iterable[str] = (),
    ) -> Program:
        """Where there is no descriptor, the kernels are `functions`, or else the code as a whole."""
        sections = tuple(
            Section(section.name, section.start, bytes(section.data), section.writable, section.executable)
            for section in sorted(self._joined_sections(), key=lambda section: section.start)
            if section.data or section.name == ".text"
        )
        kernels = (
            _described_kernels(sections, target, symbols, entries)
            or tuple(_kernel(each, symbols[each], None, entries.get(each)) for each in functions if each in symbols)
            or _bare_kernel(sections, symbols, entries)
        )
        return Program(name, target, sections, symbols, kernels, tuple(sorted(self.pointers)), undefined=self.undefined)


def section_at(sections: Iterable[Section], address: int, size: int = 1) -> Section | None:
    return next((each for each in sections if 0 <= address - each.address <= len(each.data) - size), None)


def _kernel(name: str, entry: int, fields: Mapping[str, int] | None, facts: metadata.Metadata | None) -> KernelInfo:
    if facts is None:
        return KernelInfo(name, entry, fields)
    return KernelInfo(name, entry, fields, metadata.arguments(facts), facts)


def _described_kernels(
    sections: tuple[Section, ...], target: Target, symbols: Mapping[str, int], entries: Mapping[str, metadata.Metadata]
) -> tuple[KernelInfo, ...]:
    kernels = []
    for address, name in sorted((address, name[:-3]) for name, address in symbols.items() if name.endswith(".kd")):
        home = section_at(sections, address, descriptor.SIZE)
        if home is None:
            raise Error(f"the descriptor {name}.kd does not lie inside a section")
        offset = address - home.address
        fields, distance = descriptor.unpack(home.data[offset : offset + descriptor.SIZE], target)
        code = section_at(sections, address + distance)
        if code is None or not code.executable:
            raise Error(f"kernel {name} does not start at an instruction in an executable section such as .text")
        kernels.append(_kernel(name, address + distance, fields, entries.get(name)))
    return tuple(kernels)


def _bare_kernel(
    sections: tuple[Section, ...], symbols: Mapping[str, int], entries: Mapping[str, metadata.Metadata]
) -> tuple[KernelInfo, ...]:
    code = [section.address for section in sections if section.executable and section.data]
    entry = code[0] if code else 0
    names = (name for name, address in symbols.items() if address == entry and not name.startswith(".L"))
    name = next(names, "kernel")
    return (_kernel(name, entry, None, entries.get(name)),)
