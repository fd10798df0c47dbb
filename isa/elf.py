"""Reads a code object: linked (`.hsaco`, `.co`) or relocatable (`.o`)."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO

import msgpack
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, Section, SymbolTableSection

from cdna_emu.isa import limits, metadata
from cdna_emu.isa.errors import Error
from cdna_emu.isa.linker import (
    GOT,
    RELOCATIONS,
    Linker,
    OpenSection,
    Relocation,
    Symbol,
    check_image_size,
    choose_target,
)
from cdna_emu.isa.program import Program
from cdna_emu.isa.targets import Target

_HEADER_BYTES, _SECTION_HEADER_BYTES, _SYMBOL_BYTES = 64, 64, 24
_VERSION_2_KERNEL = "STT_LOOS"
_SRAMECC, _SRAMECC_OFF = 0xC00, 0x800  # in e_flags
_PROCESSORS = {0x30: "gfx908", 0x3F: "gfx90a", 0x4C: "gfx942", 0x4F: "gfx950", 0x59: "gfx9-4-generic"}
_LOADED_TYPES = {"SHT_PROGBITS", "SHT_NOBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY"}
_UNUSED_SECTIONS = {".relro_padding", ".eh_frame", ".eh_frame_hdr"}
_METADATA_NOTE: tuple[object, object] = ("AMDGPU", 32)
_RELOCATION_TYPES = dict(RELOCATIONS.values())
_R_NONE, _R_RELATIVE64, _R_REL16 = 0, 13, 14


def read_code_object(data: bytes, name: str, target: Target | None) -> Program:
    try:
        return _Reader(data).program(name, target)
    except Error as error:
        raise Error(f"{name}: {error}") from None
    except Exception as error:  # pyelftools and msgpack let errors of many types escape on bad input
        raise Error(f"{name}: the ELF file is damaged ({error or type(error).__name__})") from error


def _check_length(data: bytes, needed: int) -> None:
    if needed > len(data):
        raise Error(f"the ELF file is truncated: it has {len(data):,} bytes and needs at least {needed:,}")


def _open(data: bytes) -> ELFFile:
    _check_length(data, _HEADER_BYTES)
    if data[4:6] == b"\2\1":  # 64 bits, little-endian. Checked by hand, as ELFFile reads the section table at once.
        table, count = struct.unpack_from("<40xQ12xH", data)
        _check_length(data, table + count * _SECTION_HEADER_BYTES)
    elf = ELFFile(BytesIO(data))
    machine = elf["e_machine"]
    if machine == "EM_CUDA":
        raise Error("this is an NVIDIA cubin, not an AMD code object")
    if machine != "EM_AMDGPU":
        raise Error(
            f"this ELF file is for the host ({machine}), not an AMD GPU; "
            "compile with --cuda-device-only --no-gpu-bundle-output, or extract with llvm-objdump --offloading"
        )
    if not 0 < elf.num_sections() <= limits.SECTIONS:
        raise Error(f"the ELF file has {elf.num_sections():,} sections; it needs from 1 to {limits.SECTIONS:,}")
    return elf


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.elf = _open(data)
        self.linked = self.elf["e_type"] != "ET_REL"
        self.sections = list(self.elf.iter_sections())
        self._check_sizes()
        self.loaded = {index: self._load(section) for index, section in enumerate(self.sections) if _is_loaded(section)}
        self.linker = Linker(self.loaded.values())
        self.tables = {
            index: list(self._symbols(section))
            for index, section in enumerate(self.sections)
            if isinstance(section, SymbolTableSection)
        }

    def program(self, name: str, requested: Target | None) -> Program:
        documents = list(self._metadata())
        target = choose_target(self._processor(documents), requested)
        for section in self.sections:
            if isinstance(section, RelocationSection):
                self._relocate(section)
        symbols = {
            each.name: each.value for table in self.tables.values() for each in table if each.in_image and each.name
        }
        entries = {kernel: entry for each in documents for kernel, entry in metadata.kernel_entries(each).items()}
        has_ecc = self.elf["e_flags"] & _SRAMECC != _SRAMECC_OFF
        return replace(self.linker.program(name, target, symbols, entries), ecc=has_ecc)

    def _check_sizes(self) -> None:
        check_image_size(sum(section["sh_size"] for section in self.sections if _is_loaded(section)))
        stored = [section for section in self.sections if section["sh_type"] not in ("SHT_NOBITS", "SHT_NULL")]
        for section in stored:
            _check_length(self.data, section["sh_offset"] + section["sh_size"])
        if sum(section["sh_size"] for section in stored) > len(self.data):
            raise Error("the ELF file is damaged: its sections overlap")

    def _load(self, section: Section) -> OpenSection:
        start, size, flags = section["sh_offset"], section["sh_size"], section["sh_flags"]
        return OpenSection(
            section.name,
            writable=bool(flags & SH_FLAGS.SHF_WRITE) and section.name != GOT,
            executable=bool(flags & SH_FLAGS.SHF_EXECINSTR),
            alignment=section["sh_addralign"],
            data=bytearray(size if section["sh_type"] == "SHT_NOBITS" else self.data[start : start + size]),
            address=section["sh_addr"] if self.linked else None,
        )

    def _symbols(self, table: SymbolTableSection) -> Iterator[Symbol]:
        if table["sh_entsize"] != _SYMBOL_BYTES:
            raise Error(f"the ELF file is damaged: {table.name} has entries of the wrong size")
        characters = 0
        for symbol in table.iter_symbols():
            home, value, info = symbol["st_shndx"], symbol["st_value"], symbol["st_info"]
            if (characters := characters + len(symbol.name)) > limits.FILE_BYTES:
                raise Error("the ELF file is damaged: its symbol names overlap")
            if info["type"] == _VERSION_2_KERNEL:
                raise Error("this is a code object of version 2; versions 3 to 6 can be loaded")
            if home in self.loaded:
                name = "" if info["type"] == "STT_SECTION" else symbol.name
                yield Symbol(name, value + (0 if self.linked else self.loaded[home].start), in_image=True)
            elif home == "SHN_ABS":
                yield Symbol(symbol.name, value)
            else:
                yield Symbol(symbol.name, missing=bool(symbol.name) and info["bind"] != "STB_WEAK")

    def _metadata(self) -> Iterator[object]:
        for section in self.sections:
            for note in section.iter_notes() if isinstance(section, NoteSection) else ():
                if (note["n_name"], note["n_type"]) == _METADATA_NOTE:
                    yield msgpack.unpackb(note["n_descdata"], unicode_errors="replace")

    def _processor(self, documents: list[object]) -> str:
        number = self.elf["e_flags"] & 0xFF
        if number in _PROCESSORS:
            return _PROCESSORS[number]
        named = (metadata.declared_target(document) for document in documents)
        return next(filter(None, named), f"AMD GPU number {number:#x} (an RDNA or GCN processor)")

    def _relocate(self, table: RelocationSection) -> None:
        # A linked file leaves only its dynamic relocations to do; any others are applied already.
        if not (table["sh_flags"] & SH_FLAGS.SHF_ALLOC if self.linked else table["sh_info"] in self.loaded):
            return
        if not table.is_RELA():
            raise Error(f"{table.name} has relocations without addends, which the amdhsa ABI does not use")
        for entry in table.iter_relocations():
            kind, offset, addend = entry["r_info_type"], entry["r_offset"], entry["r_addend"]
            if kind == _R_NONE:
                continue
            section, offset = self._locate(offset) if self.linked else (self.loaded[table["sh_info"]], offset)
            if kind == _R_RELATIVE64:
                self.linker.relocate(section, offset, Relocation(8), Symbol("", in_image=True), addend)
                continue
            symbol = self.tables[table["sh_link"]][entry["r_info_sym"]]
            if kind == _R_REL16:
                if symbol.missing:
                    raise Error(f"a branch goes to {symbol.name}, which is not defined")
                self.linker.branch(section, offset, symbol.value + addend)
            elif kind in _RELOCATION_TYPES:
                self.linker.relocate(section, offset, _RELOCATION_TYPES[kind], symbol, addend)
            else:
                raise Error(f"{table.name} has a relocation of the unknown type {kind}")

    def _locate(self, address: int) -> tuple[OpenSection, int]:
        for section in self.loaded.values():
            if 0 <= address - section.start < len(section.data):
                return section, address - section.start
        raise Error(f"the ELF file is damaged: a relocation at {address:#x} lies in no section")


def _is_loaded(section: Section) -> bool:
    wanted = section["sh_type"] in _LOADED_TYPES and section.name not in _UNUSED_SECTIONS
    return wanted and bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC)
