"""Directives that lay down data, padding and space."""

from __future__ import annotations

import struct

from cdna_emu.isa.assembler.fixups import Fixups, check_fits
from cdna_emu.isa.assembler.parser import unescape
from cdna_emu.isa.assembler.reader import Directive, Handlers
from cdna_emu.isa.assembler.sections import Sections
from cdna_emu.isa.assembler.symbols import Symbols
from cdna_emu.isa.assembler.syntax import Name, Node, Number, Real, String, Unary
from cdna_emu.isa.errors import AssemblyError, Error
from cdna_emu.isa.linker import check_image_size

_INTEGER_SIZES = {
    **dict.fromkeys((".byte", ".1byte"), 1),
    **dict.fromkeys((".short", ".hword", ".value", ".2byte"), 2),
    **dict.fromkeys((".long", ".int", ".4byte"), 4),
    **dict.fromkeys((".quad", ".8byte"), 8),
}
_FLOAT_FORMATS = {".float": "<f", ".single": "<f", ".double": "<d"}
_ALIGNMENT_FILL_SIZES = {".align": 1, ".balign": 1, ".balignw": 2, ".balignl": 4}
_ALIGNMENT_FILL_SIZES |= {".p2align": 1, ".p2alignw": 2, ".p2alignl": 4}
_S_NOP = (0xBF800000).to_bytes(4, "little")


def _bytes_of(value: int, size: int) -> bytes:
    return (value & (1 << 8 * size) - 1).to_bytes(size, "little")


def _leb128(value: int, signed: bool) -> bytes:
    value = value if signed else value & (1 << 64) - 1
    bits = (~value if value < 0 else value).bit_length() + signed
    groups = [value >> shift & 0x7F for shift in range(0, max(bits, 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


class Data:
    def __init__(self, sections: Sections, symbols: Symbols, fixups: Fixups) -> None:
        self._sections = sections
        self._symbols = symbols
        self._fixups = fixups

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(_INTEGER_SIZES, self._integers),
            **dict.fromkeys(_FLOAT_FORMATS, self._floats),
            **dict.fromkeys(_ALIGNMENT_FILL_SIZES, self._align),
            **dict.fromkeys((".ascii", ".asciz", ".string"), self._strings),
            **dict.fromkeys((".uleb128", ".sleb128"), self._variable_length),
            **dict.fromkeys((".zero", ".space", ".skip"), self._space),
            **dict.fromkeys((".comm", ".lcomm"), self._common),
            ".fill": self._fill,
            ".org": self._move_to,
        }

    def _values(self, directive: Directive) -> tuple[Node, ...]:
        return directive.operands() if self._sections.current.loaded else ()

    def _count(self, node: Node) -> int:
        count = self._symbols.integer(node)
        if count < 0:
            raise AssemblyError(f"a size or a count cannot be {count}", column=node.column)
        return count

    def _pattern(self, node: Node, size: int) -> bytes:
        value = self._symbols.integer(node)
        check_fits(value, size, node.column)
        return _bytes_of(value, size)

    def _integers(self, directive: Directive) -> None:
        size, section = _INTEGER_SIZES[directive.name], self._sections.current
        for node in self._values(directive):
            bound = self._symbols.bind(node)
            if isinstance(bound, Number):
                self._sections.emit(self._pattern(bound, size))
            else:
                self._fixups.add_data(section, len(section.data), size, bound)
                self._sections.emit(bytes(size))

    def _real(self, node: Node) -> float:
        if isinstance(node, Real):
            return node.value
        if isinstance(node, Name) and node.text.lower() in ("inf", "infinity", "nan"):
            return float(node.text)
        if isinstance(node, Unary) and node.operator == "-":
            return -self._real(node.operand)
        return self._symbols.integer(node)

    def _floats(self, directive: Directive) -> None:
        for node in self._values(directive):
            try:
                self._sections.emit(struct.pack(_FLOAT_FORMATS[directive.name], self._real(node)))
            except OverflowError:
                raise AssemblyError(f"this is too large for {directive.name}", column=node.column) from None

    def _strings(self, directive: Directive) -> None:
        for node in self._values(directive):
            if not isinstance(node, String):
                raise directive.refuse("strings in double quotes")
            self._sections.emit(unescape(node.text) + (b"" if directive.name == ".ascii" else b"\0"))

    def _variable_length(self, directive: Directive) -> None:
        for node in self._values(directive):
            self._sections.emit(_leb128(self._symbols.integer(node), directive.name == ".sleb128"))

    def _space(self, directive: Directive) -> None:
        size, *fill = directive.operands("a size, and then a byte to fill it with", 1, 2)
        self._sections.emit(self._pattern(fill[0], 1) if fill else b"\0", self._count(size))

    def _fill(self, directive: Directive) -> None:
        count, *rest = directive.operands("a count, a size and a value", 1, 3)
        size = self._count(rest[0]) if rest else 1
        if size > 8:
            raise AssemblyError(f"the size is {size}, but can be 8 at most", column=rest[0].column)
        # Only the low four bytes of the value are used.
        pattern = self._pattern(rest[1], min(size, 4)) if size and rest[1:] else b""
        self._sections.emit(pattern.ljust(size, b"\0"), self._count(count))

    def _move_to(self, directive: Directive) -> None:
        place, *fill = directive.operands("an offset, and then a byte to fill the gap with", 1, 2)
        section = self._sections.current
        value = self._symbols.known(self._symbols.bind(place))
        offset = value.number if value and value.anchor is section else self._symbols.integer(place)
        if offset < len(section.data):
            raise Error(f".org cannot move back from {len(section.data)} to {offset}")
        self._sections.emit(self._pattern(fill[0], 1) if fill else b"\0", offset - len(section.data))

    def _align(self, directive: Directive) -> None:
        usage = "an alignment, a value to fill with, and the most bytes to skip"
        boundary, *rest = directive.operands(usage, 1, 3)
        fill_left_out = len(rest) == 1 and ",," in "".join(directive.text.split())
        fill, most = (rest[:0], rest) if fill_left_out else (rest[:1], rest[1:])
        alignment = self._count(boundary)
        if directive.name.startswith(".p2"):
            if alignment > 31:
                raise AssemblyError(f"{directive.name} takes a power of two from 0 to 31", column=boundary.column)
            alignment = 1 << alignment
        pattern = self._pattern(fill[0], _ALIGNMENT_FILL_SIZES[directive.name]) if fill else b""
        self._pad(alignment or 1, pattern, self._count(most[0]) if most else 0)

    def _pad(self, alignment: int, pattern: bytes = b"", most: int = 0) -> None:
        if alignment & alignment - 1:
            raise Error(f"the alignment is {alignment}, which is not a power of two")
        check_image_size(alignment)
        section = self._sections.current
        section.alignment = max(section.alignment, alignment)
        gap = -len(section.data) % alignment
        if 0 < most < gap:
            return
        pattern = pattern or (_S_NOP if section.executable else b"\0")
        self._sections.emit(bytes(gap % len(pattern)))
        self._sections.emit(pattern, gap // len(pattern))

    def _common(self, directive: Directive) -> None:
        usage = "a name, a size and an alignment"
        name, size, *alignment = directive.operands(usage, 2, 3)
        if not isinstance(name, Name | String):
            raise directive.refuse(usage)

        def reserve() -> None:
            self._pad(max(self._count(alignment[0]), 1) if alignment else 1)
            self._symbols.define_label(name.text, self._sections.here())
            self._sections.emit(b"\0", self._count(size))

        self._sections.within(".bss", reserve)
