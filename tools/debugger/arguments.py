"""Reads the words after a command."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cdna_emu.engine.address_space import SCRATCH
from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.isa.effects import VECTOR_MEMORY
from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.instruction import Register
from cdna_emu.tools.debugger.points import Memory, Point, contents
from cdna_emu.tools.debugger.session import Session
from cdna_emu.tools.printable import counted
from cdna_emu.tools.trace.text import line_label
from cdna_emu.trace.choices import find_sites, name_of
from cdna_emu.trace.elements import PLAIN, Element, element
from cdna_emu.trace.recorder import LDS, Buffer

_LARGEST_COUNT = 1 << 62


def split_words(text: str) -> list[str]:
    """Spaces inside brackets, after a comma or around a plus do not divide words."""
    joined = re.sub(r" ?([+,]) ?", r"\1", " ".join(text.split()))
    return re.sub(r"\[[^\]]*\]", lambda match: match[0].replace(" ", ""), joined).split()


def number(word: str, what: str, least: int = 0) -> int:
    try:
        value = int(word, 10 if word.isdecimal() else 0)
    except ValueError:
        value = -1
    if value < least:
        raise Error(f"{what} must be a whole number of at least {least}, not {word}")
    if value > _LARGEST_COUNT:
        raise Error(f"{what} is too large")
    return value


def buffers_of(session: Session) -> dict[str, Buffer]:
    launch = session.launch
    present = {*launch.space.buffers, *[SCRATCH] * bool(launch.scratch_bytes)}
    return {LDS.name: LDS} | {each.name: each for region, each in session.recorder.buffers.items() if region in present}


def names_memory(session: Session, word: str) -> bool:
    """A register wins over a buffer of its name."""
    try:
        session.recorder.register(word)
    except Error:
        return word[0].isdigit() or word.partition("+")[0] in buffers_of(session)
    return False


def parse_register(session: Session, word: str) -> Register:
    try:
        return session.recorder.register(word)
    except Error as error:
        name = re.split(r"[\[+]", word)[0]
        buffers = buffers_of(session)
        if "is not a register" in str(error) and (hint := did_you_mean(name, buffers)):
            raise Error(f"{word} is neither a register nor memory{hint} Offsets are bytes, as in lds+64") from None
        raise


def parse_type(session: Session, word: str) -> Element:
    return element({"x": "hex", "d": "i32", "u": "u32", "f": "f32"}.get(word, word.lower()), session.recorder.target)


def parse_memory(session: Session, words: Sequence[str], length: int) -> Memory:
    """`PLACE [TYPE] [COUNT]`. Without a count, `length` elements or as many as there are."""
    name, *offsets = words[0].split("+")
    buffers, offset = buffers_of(session), sum(number(each or "nothing", "an offset") for each in offsets)
    if name[:1].isdigit():
        address = number(name, "an address") + offset
        found = [each for each in buffers.values() if each.address >> REGION_SHIFT == address >> REGION_SHIFT]
        if not found or found[0] is LDS:
            raise Error(f"{address:#x} lies in no buffer; for LDS write lds+OFFSET")
        buffer, offset = found[0], address - found[0].address
    elif name in buffers:
        buffer = buffers[name]
    else:
        raise Error(f"there is no buffer {name}{did_you_mean(name, buffers) or '; there are ' + ', '.join(buffers)}")
    counts = [word for word in words[1:] if word[0].isdigit() or word[0] == "-"]
    types = [word for word in words[1:] if word not in counts]
    if len(counts) > 1 or len(types) > 1:
        raise Error("after the place, give one type and one count at most, as in lds+64 f16 32")
    memory = Memory(buffer, offset, parse_type(session, types[0] if types else buffer.type or PLAIN), 1)
    if counts:
        length = number(counts[0], "the count", 1)
    else:
        length = min(length, (len(contents(buffer, session.launch, session.wave)) - offset) * 8 // memory.kind.bits)
    memory = memory._replace(length=max(length, 1))
    memory.view(session.launch, session.wave)
    return memory


def breakpoint_at(session: Session, word: str, any_wave: bool) -> Point:
    """A line that holds a macro call stops at the first of its instructions."""
    recorder = session.recorder
    sites = set(find_sites(recorder.listing, word))
    if not sites:
        raise Error(f"the kernel has no instruction at {word}; `list` shows where it has")
    if "-" not in word.rpartition(":")[2]:
        sites -= {site for site in sites if site - 1 in sites and not _starts_again(session, site, sites)}
    site = recorder.site(min(sites))
    place = f"{'line ' * bool(site.source.line)}{line_label(site)}"
    where = place if word == line_label(site) else f"{word} ({place})"
    return Point(f"at {where}" + ", for all waves" * any_wave, frozenset(sites), any_wave)


def _starts_again(session: Session, site: int, sites: set[int]) -> bool:
    """Whether a line that `.rept` repeats begins anew."""
    first, this = (session.recorder.listing.source(each) for each in (min(sites), site))
    return (first.file, first.line, first.callers) == (this.file, this.line, this.callers)


def watchpoint_on(session: Session, words: Sequence[str]) -> Point:
    recorder = session.recorder
    instructions = recorder.listing.instructions
    if names_memory(session, words[0]):
        memory = parse_memory(session, words, 1)
        writers = VECTOR_MEMORY | ({"DS"} if memory.buffer is LDS else {"SMEM"})
        sites = frozenset(site for site, instruction in enumerate(instructions) if instruction.family in writers)
        is_shared = memory.buffer.address >> REGION_SHIFT != SCRATCH
        return Point(f"on {counted(memory.size, 'byte')} at {words[0]}", sites, is_shared, memory=memory)
    if len(words) > 1:
        raise Error("a watchpoint takes one range of registers, or a place in memory with a type and a count")
    register = parse_register(session, words[0])
    sites = frozenset(site for site in range(len(instructions)) if recorder.may_write(site, [register]))
    return Point(f"on {name_of(register)}", sites, register=register)
