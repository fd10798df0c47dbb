"""Reads what users write for registers, lines, lanes, waves and workgroups."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from cdna_emu.geometry import Geometry
from cdna_emu.isa import instruction as numbers
from cdna_emu.isa.encoding.printer import format_instruction
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.instruction import Register
from cdna_emu.listing import Listing
from cdna_emu.stepping import MODE

Choice = int | str | Iterable[int | str]  # text may be a list with commas

_FILE_SIZES = {"v": 256, "a": 256, "s": numbers.FLAT_SCRATCH}
_NUMBERED = re.compile(r"([vas])(?:(\d+)(?:-\1?(\d+))?|\[(\d+)(?::(\d+))?\])")
_OPERAND = re.compile(r"\b[vas](?:\[[^\]]*\]|\d+\b)")
_SYMBOLIC = re.compile(r"[vas]\[([A-Za-z_]\w*)(?::\1\+\d+)?\]")
_NUMBER = r"(0[xX][0-9a-fA-F]+|\d+)"
_SPAN = re.compile(f"{_NUMBER}(?:-{_NUMBER})?")


def name_of(register: Register) -> str:
    return "mode" if register == MODE else register_name(register).removeprefix("src_")


def special_registers() -> dict[str, Register]:
    singles = [Register("s", number) for number in (*range(numbers.FLAT_SCRATCH, numbers.EXEC + 2), numbers.SCC)]
    pairs = [Register("s", number, 2) for number in (numbers.FLAT_SCRATCH, numbers.VCC, numbers.EXEC)]
    return {name_of(register): register for register in (*singles, *pairs, MODE)}


def words(choice: Choice) -> list[str]:
    items = [choice] if isinstance(choice, str) or not isinstance(choice, Iterable) else choice
    return [word for item in items for part in str(item).split(",") if (word := "".join(part.split()))]


def parse_register(text: str, aliases: Mapping[str, Register]) -> Register:
    """`v4`, `v[4:7]`, `v4-7`, a special register, or one of `aliases`."""
    named = {**special_registers(), **aliases}
    if register := named.get(text) or named.get(text.lower()):
        return register
    match = _NUMBERED.fullmatch(text.lower())
    if not match:
        hint = did_you_mean(text, named) or "; write one like v4, a[0:15], s2, vcc, exec, scc, m0 or mode"
        raise Error(f"{text} is not a register{hint}")
    file, first = match[1], int(match[2] or match[4])
    last = int(match[3] or match[5] or first)
    if not first <= last < _FILE_SIZES[file]:
        raise Error(f"{text} is not a rising range within {file}0 to {file}{_FILE_SIZES[file] - 1}")
    return Register(file, first, last - first + 1)  # type: ignore[arg-type]


def register_aliases(listing: Listing) -> dict[str, Register]:
    """The registers that the source writes with symbols: `v[v_a:v_a+1]`, and `v_a` for the widest such range."""
    aliases: dict[str, Register] = {}
    for site, instruction in enumerate(listing.instructions):
        written = ["".join(text.split()) for text in _OPERAND.findall(listing.source(site).text)]
        if all(_NUMBERED.fullmatch(text) for text in written):
            continue
        real = _OPERAND.findall(format_instruction(instruction, listing.program.target))
        for text, plain in zip(written, real if len(real) == len(written) else [], strict=False):
            register = aliases[text] = parse_register(plain, {})
            if symbol := _SYMBOLIC.fullmatch(text):
                aliases[symbol[1]] = max(register, aliases.get(symbol[1], register), key=lambda each: each.dwords)
    return aliases


def _span(text: str) -> range | None:
    if not (match := _SPAN.fullmatch(text)):
        return None
    first, last = (int(each, 16 if "x" in each.lower() else 10) for each in (match[1], match[2] or match[1]))
    return range(first, last + 1)


def parse_numbers(choice: Choice, what: str, count: int) -> list[int]:
    """Such as `0-3,8`, each below `count`."""
    chosen: set[int] = set()
    for word in words(choice):
        span = _span(word)
        if not span:
            raise Error(f"{word} names no {what}; write a number, or a list such as 0-3,8")
        if span[-1] >= count:
            known = (
                f"they run from 0 to {count - 1}"
                if count > 1
                else f"there is only {what} 0"
                if count
                else "there is none"
            )
            raise Error(f"there is no {what} {span[-1]}; {known}")
        chosen.update(span)
    if not chosen:
        raise Error(f"no {what} is named; write a number, or a list such as 0-3,8")
    return sorted(chosen)


def parse_workgroups(choice: object, geometry: Geometry) -> list[int]:
    """An id (`1,2` or a tuple), a number in launch order, a range of numbers, or a list of any of these."""
    if isinstance(choice, list | range | set):
        return sorted({group for item in choice for group in parse_workgroups(item, geometry)})
    axes = words(choice if isinstance(choice, tuple) else str(choice).strip("()"))
    if len(axes) == 1:
        return parse_numbers(axes, "workgroup", geometry.groups)
    if not 1 < len(axes) <= len(geometry.grid) or not all(axis.isdecimal() for axis in axes):
        raise Error(f"{choice} names no workgroup; write its id as X,Y,Z, or its number in launch order")
    x, y, z = [*map(int, axes), 0][:3]
    if any(index >= size for index, size in zip((x, y, z), geometry.grid, strict=True)):
        raise Error(f"there is no workgroup {','.join(axes)} in a grid of {','.join(map(str, geometry.grid))}")
    return [geometry.number_of((x, y, z))]


def one_workgroup(text: str, geometry: Geometry) -> int:
    return _only(parse_workgroups(text, geometry), text, "workgroup")


def one_wave(text: str, geometry: Geometry) -> int:
    return _only(parse_numbers(text, "wave", geometry.waves), text, "wave")


def _only(chosen: list[int], text: str, what: str) -> int:
    if len(chosen) > 1:
        raise Error(f"{text} names more than one {what}")
    return chosen[0]


def lines_of(listing: Listing, site: int, file: str) -> list[int]:
    """The lines of a file that a site stands on: its own, and those of the macro calls around it."""
    source = listing.source(site)
    return [line for name, line in ((source.file, source.line), *source.callers) if name == file and line]


def find_file(listing: Listing, name: str) -> str:
    """The main file if `name` is empty."""
    program = listing.program
    files = [file for file in program.files if name in (file, PurePath(file).name)] if name else [program.name]
    if not files:
        raise Error(f"{program.name} includes no file {name}")
    return files[0]


def find_sites(listing: Listing, word: str) -> list[int]:
    """The instructions of `LINE`, `FILE:LINE`, `0xADDRESS`, a range of one of those, or the one at a label."""
    program = listing.program
    if program.symbols.get(word) in listing.site_at:
        return [listing.site_at[program.symbols[word]]]
    name, _, place = word.rpartition(":")
    span = _span(place)
    if span is None:
        labels = [label for label, address in program.symbols.items() if address in listing.site_at]
        raise Error(f"{word} is no line, address or label of this kernel{did_you_mean(word, labels)}")
    sites = [site for site, instruction in enumerate(listing.instructions) if instruction.size]
    if "x" in place.lower():
        return [site for site in sites if listing.addresses[site] in span]
    if not program.lines:
        raise Error(f"{program.name} is a binary and has no lines; give an address, such as {listing.addresses[0]:#x}")
    file = find_file(listing, name)
    return [site for site in sites if any(line in span for line in lines_of(listing, site, file))]
