"""A whole program as assembly text, with its labels, data, descriptors and metadata."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple

from cdna_emu.isa import descriptor, metadata
from cdna_emu.isa.assembler.parser import parse_operands
from cdna_emu.isa.assembler.syntax import Name
from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.encoding.printer import disassemble
from cdna_emu.isa.encoding.values import LITERAL
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import Constant, Instruction, Register
from cdna_emu.isa.linker import GOT, section_at
from cdna_emu.isa.program import KernelInfo, Program, Section

_BRANCHES = ("s_branch", "s_cbranch_", "s_call_b64")
_SHORTEST_FILL = 8
_WORDS_PER_LINE = 4
_ADDRESS_WINDOW = 16  # instructions after s_getpc_b64 in which its two additions are looked for


class _Piece(NamedTuple):
    """An instruction, or up to four bytes that are none."""

    address: int
    code: bytes
    instruction: Instruction | None


def write_program(program: Program) -> str:
    return "".join(f"{line}\n" for line in _Writer(program).lines())


def _quoted(name: str) -> str:
    with suppress(Error):
        if re.fullmatch(r"[A-Za-z_.$][\w.$]*", name) and isinstance(parse_operands(name)[0], Name):
            return name
    return f'"{_plain(name)}"'


def _plain(name: str) -> str:
    return "".join(each if each.isprintable() and each not in '"\\' else "_" for each in name)


def _literal(instruction: Instruction | None, name: str, register: int) -> int | None:
    """The literal that an instruction of this name adds to a scalar register."""
    if instruction and instruction.name == name and instruction.operands["src0"] == Register("s", register):
        operand = instruction.operands["src1"]
        if isinstance(operand, Constant) and operand.code == LITERAL:
            return operand.bits
    return None


def _data_lines(data: bytes) -> Iterator[str]:
    whole = len(data) & ~3
    if len(data) >= 4 * _SHORTEST_FILL and not data.strip(b"\0"):
        yield f"\t.zero {len(data)}"
        return
    for start in range(0, whole, 4 * _WORDS_PER_LINE):
        words = range(start, min(start + 4 * _WORDS_PER_LINE, whole), 4)
        yield "\t.long " + ", ".join(f"0x{data[at : at + 4][::-1].hex()}" for at in words)
    if data[whole:]:
        yield "\t.byte " + ", ".join(f"{byte:#04x}" for byte in data[whole:])


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.target = program.target
        self.sections = [section for section in program.sections if section.name != GOT]
        self.descriptors = {
            program.symbols[f"{kernel.name}.kd"]: kernel for kernel in program.kernels if kernel.descriptor
        }
        self.labels: dict[int, list[str]] = defaultdict(list)
        for name, address in program.symbols.items():
            if not (name.endswith(".kd") and address in self.descriptors):
                self.labels[address].append(name)
        for kernel in self.descriptors.values():
            if kernel.name not in program.symbols:
                self.labels[kernel.entry].append(kernel.name)
        self.pointers = {address: self._pointee(address) for address in program.pointers}
        self.last_operands: dict[int, str] = {}  # by instruction address, a label in place of a number
        self.pieces = {each.address: list(self._decode(each)) for each in self.sections if each.executable}
        for pieces in self.pieces.values():
            self._name_references(pieces)

    def lines(self) -> Iterator[str]:
        target_id = f"amdgcn-amd-amdhsa--{self.target}{'' if self.program.ecc else ':sramecc-'}"
        yield f'\t.amdgcn_target "{target_id}"'
        for kernel in self.descriptors.values():
            name = _quoted(kernel.name)
            yield from (f"\t.globl {name}", f"\t.protected {name}", f"\t.type {name},@function")
        for section in self.sections:
            yield from self._section(section)
        if entries := [kernel.metadata for kernel in self.program.kernels if kernel.metadata]:
            yield from ("", "\t.amdgpu_metadata", metadata.format_yaml(entries, target_id) + "\t.end_amdgpu_metadata")

    def _label(self, address: int) -> str | None:
        """A name for an address in a section, or at its end."""
        if section_at(self.sections, address, 0) is None:
            return None
        if not self.labels[address]:
            name = f".L{address:x}"
            while name in self.program.symbols:
                name += "_"
            self.labels[address].append(name)
        return _quoted(self.labels[address][0])

    def _pointee(self, address: int) -> str | None:
        home = section_at(self.program.sections, address, 8)
        return home and self._label(int.from_bytes(home.data[address - home.address :][:8], "little"))

    def _decode(self, section: Section) -> Iterator[_Piece]:
        offset = 0
        while offset < len(section.data):
            try:
                instruction = decode(section.data, offset, self.target)
            except Error:
                instruction = None
            size = instruction.size if instruction else 4
            yield _Piece(section.address + offset, section.data[offset : offset + size], instruction)
            offset += size

    def _name_references(self, pieces: list[_Piece]) -> None:
        for index, (address, _, instruction) in enumerate(pieces):
            if instruction and instruction.name.startswith(_BRANCHES) and "simm16" in instruction.modifiers:
                destination = address + 4 + 4 * ((instruction.modifiers["simm16"] ^ 0x8000) - 0x8000)
                if pieces[0].address <= destination <= pieces[-1].address + len(pieces[-1].code):
                    self.last_operands[address] = self._label(destination) or ""
            elif instruction and instruction.name == "s_getpc_b64":
                register = instruction.operands["dst"]
                assert isinstance(register, Register)
                self._name_address(address + 4, register.first, pieces[index + 1 : index + _ADDRESS_WINDOW])

    def _name_address(self, base: int, register: int, following: list[_Piece]) -> None:
        """Spells the distance that is added to the program counter as a label, so that sections may move."""
        halves = []
        for name, half in (("s_add_u32", register), ("s_addc_u32", register + 1)):
            literals = ((piece.address, _literal(piece.instruction, name, half)) for piece in following)
            halves += [(address, bits) for address, bits in literals if bits is not None][:1]
        if len(halves) < 2:
            return
        (low_at, low), (high_at, high) = halves
        destination = (base + (high << 32 | low)) % (1 << 64)
        home = section_at(self.program.sections, destination)
        through_got = home is not None and home.name == GOT
        if low_at in self.program.undefined:
            label: str | None = _quoted(self.program.undefined[low_at])
        else:
            label = self.pointers.get(destination) if through_got else self._label(destination)
        for address, half_name in ((low_at, "lo"), (high_at, "hi")) if label else ():
            kind = "gotpcrel32" if through_got else "rel32"
            self.last_operands[address] = f"{label}@{kind}@{half_name}+{address + 4 - base}"

    def _section(self, section: Section) -> Iterator[str]:
        start, end = section.address, section.address + len(section.data)
        flags = "a" + "w" * section.writable + "x" * section.executable
        yield ""
        yield "\t.text" if section.name == ".text" else f'\t.section "{_plain(section.name)}", "{flags}"'
        yield f"\t.p2align {min((start & -start).bit_length() - 1, 16) if start else 8}"
        objects = dict.fromkeys(self.descriptors, descriptor.SIZE) | {at: 8 for at, to in self.pointers.items() if to}
        marks = {start, end, *self.labels, *objects, *(address + size for address, size in objects.items())}
        pieces = {piece.address: piece for piece in self.pieces.get(start, ())}
        reached = start
        for first, last in pairwise([*sorted(mark for mark in marks if start <= mark <= end), end]):
            yield from self._define_labels(first, reached)
            if first < reached or first == end:
                continue
            reached = first + objects[first] if first in objects else last
            data = section.data[first - start : reached - start]
            if first in self.descriptors:
                yield from self._descriptor(self.descriptors[first], data)
            elif first in objects:
                yield f"\t.quad {self.pointers[first]}"
            else:
                yield from self._code(first, data, pieces) if section.executable else _data_lines(data)

    def _define_labels(self, address: int, reached: int) -> Iterator[str]:
        for name in self.labels.pop(address, ()):
            yield f"{_quoted(name)}:" if address == reached else f"{_quoted(name)} = . - {reached - address}"

    def _code(self, start: int, data: bytes, pieces: dict[int, _Piece]) -> Iterator[str]:
        """A label inside an instruction turns that instruction into data."""
        run, offset = [], 0
        while offset < len(data):
            piece = pieces.get(start + offset)
            if piece is None or offset + len(piece.code) > len(data):
                piece = _Piece(start + offset, data[offset : offset + 4 - (start + offset) % 4], None)
            run.append(piece)
            offset += len(piece.code)
        for (code, _), group in groupby(run, lambda piece: (piece.code, self.last_operands.get(piece.address))):
            same = list(group)
            first = same[0]
            if len(same) >= _SHORTEST_FILL and len(code) == 4 and first.address not in self.last_operands:
                comment = f" ; {disassemble(code, self.target).rstrip()}" if first.instruction else ""
                yield f"\t.fill {len(same)}, 4, 0x{code[::-1].hex()}{comment}"
            else:
                yield from map(self._instruction, same)

    def _instruction(self, piece: _Piece) -> str:
        if piece.instruction is None:
            return next(_data_lines(piece.code))
        text = disassemble(piece.code, self.target).rstrip()
        if piece.address in self.last_operands and not text.startswith("."):
            text = f"{text.rpartition(' ')[0]} {self.last_operands[piece.address]}"
        return f"\t{text:<71} ; {piece.address:#x}"

    def _descriptor(self, kernel: KernelInfo, data: bytes) -> Iterator[str]:
        fields, distance = descriptor.unpack(data, self.target)
        given = descriptor.directives(fields, self.target)
        lines = [f"\t\t.amdhsa_{name} {value}" for name, value in given.items()]
        with suppress(Error):
            if descriptor.pack(given, distance, self.target) == data:
                yield from (f"\t.amdhsa_kernel {_quoted(kernel.name)}", *lines, "\t.end_amdhsa_kernel")
                return
        name = _quoted(kernel.name + ".kd")
        yield "; No directives give exactly this descriptor. Its fields are:"
        yield from (f";{line}" for line in lines)
        yield from (f"\t.globl {name}", f"{name}:", *_data_lines(data[:16]))
        yield from (f"\t.quad {_quoted(kernel.name)}@rel64+16", *_data_lines(data[24:]))
