"""Makes an event of a wave's state just before an instruction and just after it."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from cdna_emu.engine import state
from cdna_emu.engine.address_space import DISPATCH, IMAGE, KERNARG, SCRATCH, region_address
from cdna_emu.engine.spaces import REGION_SHIFT
from cdna_emu.engine.state import JOURNAL_ENTRY, POISON, Array, host_address, offset_of
from cdna_emu.isa import effects
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import EXEC, FLAT_SCRATCH, M0, Register
from cdna_emu.isa.semantics.flow import MODE_SETTERS
from cdna_emu.isa.semantics.machine import INDEX_ENABLES, Mode
from cdna_emu.isa.targets import ALL_LANES, LANES
from cdna_emu.launch import Launch
from cdna_emu.stepping import MODE, Wave
from cdna_emu.trace.choices import name_of, parse_register, register_aliases
from cdna_emu.trace.elements import PLAIN, element, element_of_array
from cdna_emu.trace.events import Access, Event, Site, Typed, Value, Write, lanes_of
from cdna_emu.trace.inference import Inference, Piece

_KINDS = {state.Access.READ: "read", state.Access.WRITE: "write", state.Access.ATOMIC: "atomic"}
_OWN_REGIONS = {IMAGE: "image", KERNARG: "kernarg", DISPATCH: "dispatch", SCRATCH: "scratch"}
_HEAD = struct.Struct("<4Q")  # a journal entry's access, in_lds, size and mask
_HEAD_AT, _ADDRESSES_AT, _BEFORE_AT, _AFTER_AT = (
    offset_of(JOURNAL_ENTRY, name) for name in ("access", "addresses", "before", "after")
)
_MASK = struct.Struct("<Q")
_RELATIVE = {"s_movrels": "src0", "s_movreld": "dst"}
_FORKS = effects.names("s_cbranch_{i_fork,g_fork,join}")
_STACK_ENTRY_DWORDS = 4
_SPECIAL = (effects.EXEC, effects.VCC, effects.SCC, Register("s", M0), Register("s", FLAT_SCRATCH, 2), MODE)


class Buffer(NamedTuple):
    name: str
    address: int
    type: str  # of its elements, or empty


class _Plan(NamedTuple):
    site: Site
    reads: list[Typed]
    writes: list[Typed]
    data_type: str  # of what it moves to or from memory
    may_move: bool  # whether its registers depend on the wave's state


class Recorder:
    """Call `begin` at a stop and `complete` at the next one."""

    def __init__(self, launch: Launch, inputs: bool, names: Mapping[str, Array] | None = None) -> None:
        """`names` has arrays of the launch, by the names to show for them."""
        self._launch, self._inputs = launch, inputs
        self.listing, self.target = launch.kernel.listing, launch.kernel.module.target
        self.layout = launch.kernel.code(launch.plan()).layout
        self.buffers = _describe_buffers(launch, names or {})
        self._addresses = {buffer.address for buffer in self.buffers.values()}
        self._inference = Inference(self.listing)
        self._contents = cache(self._inference.contents)
        self._plans: dict[int, _Plan] = {}
        self._loaded: dict[int | None, str] = {}  # the type of the buffer that each load has read
        self._may_index = any(each.name in MODE_SETTERS for each in self.listing.distinct)

    @cached_property
    def _aliases(self) -> dict[str, Register]:
        return register_aliases(self.listing)

    def register(self, text: str) -> Register:
        """The registers that a user names, if the wave has them."""
        register = parse_register(text, self._aliases)
        file, first, dwords = register
        if file != "s" and first + dwords > (count := self.layout.counts[file]):
            used = f"only {name_of(Register(file, 0, count))}" if count else f"no {file.upper()}GPRs"
            raise Error(f"the kernel never uses {file}{first + dwords - 1}; it has {used}")
        return register

    def contents(self, register: Register, site: int, wave: Wave) -> list[Typed]:
        """A wave's registers in the types that they have just before a site."""
        pieces = map(self._typed, self._contents(register, site))
        return [part for piece in pieces for part in self._with_pointers(piece, wave)]

    def _typed(self, piece: Piece) -> Typed:
        register, role, name, load = piece
        loaded = self._loaded.get(load)
        if (
            loaded
            and not element(name, self.target).is_float
            and register.dwords % element(loaded, self.target).unit == 0
        ):
            name = loaded
        return Typed(name_of(register), register, "hex" if register == MODE else name, self.target, role)

    def site(self, site: int) -> Site:
        return self._plan(site).site

    def may_write(self, site: int, registers: Sequence[Register]) -> bool:
        plan = self._plan(site)
        return plan.may_move or any(effects.overlap(one.register, other) for one in plan.writes for other in registers)

    def _plan(self, site: int) -> _Plan:
        if site in self._plans:
            return self._plans[site]
        listing = self.listing
        address, instruction = listing.addresses[site], listing.instructions[site]
        encoding = self._launch.kernel.module.image.data[address : address + instruction.size].tobytes()
        reads, writes = (
            [*map(self._typed, pieces(site))] for pieces in (self._inference.reads, self._inference.writes)
        )
        if instruction.name in MODE_SETTERS | _FORKS:
            writes.append(Typed("mode", MODE, "hex", self.target))
        data = [each.type for each in (*reads, *writes) if each.role in ("data0", "dst")]
        is_indexable = self._may_index and instruction.family.startswith(("VOP", "MAI"))
        self._plans[site] = _Plan(
            Site(address, listing.source(site), instruction, encoding, self.target),
            [each for each in reads if self._inputs and (each.role or each.register != effects.EXEC)],
            writes,
            data[0] if data else PLAIN,
            is_indexable or instruction.name in _FORKS or instruction.name[:-4] in _RELATIVE,
        )
        return self._plans[site]

    def begin(self, wave: Wave, site: int) -> Event:
        """An event whose writes are as yet the same before and after."""
        plan = self._plan(site)
        reads, writes = _moved(plan, wave) if plan.may_move else (plan.reads, plan.writes)
        view, step = wave.view, wave.steps_before(site) + 1
        wave.worker.take_journal()
        return Event(
            plan.site,
            self._launch.geometry.workgroup(wave.group),
            wave.number,
            step,
            _MASK.unpack_from(wave.scalars.data, 4 * EXEC)[0],
            [Value(where, view(where.register).copy()) for where in reads],
            [Write(where, bits := view(where.register).copy(), bits) for where in writes],
            [],
            [],
            initial=self.values(self.registers_with_values(wave), 0, wave) if step == 1 else None,
        )

    def complete(self, event: Event, wave: Wave, site: int) -> None:
        for write in event.writes:
            write.bits = wave.view(write.where.register).copy()
        if len(entries := wave.worker.take_journal()):
            self._read_journal(event, entries.tobytes(), site)
        if event.site.instruction.family == "SMEM" or event.mnemonic == "s_mov_b64":
            event.writes = [part for write in event.writes for part in self._split_write(write, wave)]

    def _with_pointers(self, where: Typed, wave: Wave) -> list[Typed]:
        """Splits off the pairs of untyped scalar registers that hold the address of a buffer."""
        file, first, dwords = where.register
        if file == "s" and where.type == PLAIN:
            for low in range(first + first % 2, first + dwords - 1, 2):
                if _MASK.unpack_from(wave.scalars.data, 4 * low)[0] in self._addresses:
                    head, tail = _part(where, first, low), _part(where, low + 2, first + dwords)
                    pieces = [head, _part(where, low, low + 2)._replace(type="ptr"), *self._with_pointers(tail, wave)]
                    return [piece for piece in pieces if piece.register.dwords]
        return [where]

    def _split_write(self, write: Write, wave: Wave) -> Iterator[Write]:
        for where in self._with_pointers(write.where, wave):
            start = where.register.first - write.where.register.first
            yield Write(where, *(bits[start : start + where.register.dwords] for bits in (write.after, write.before)))

    def values(self, registers: Iterable[Register], site: int, wave: Wave) -> list[Value]:
        pieces = (piece for register in registers for piece in self.contents(register, site, wave))
        return [Value(where, wave.view(where.register).copy()) for where in pieces]

    def registers_with_values(self, wave: Wave) -> Iterator[Register]:
        """The runs of registers that something has written."""
        counts = self.layout.counts
        for whole in (Register("s", 0, FLAT_SCRATCH), Register("v", 0, counts["v"]), Register("a", 0, counts["a"])):
            is_held = (wave.view(whole) != POISON).reshape(whole.dwords, 1 if whole.file == "s" else LANES).any(axis=1)
            edges = np.flatnonzero(np.diff([False, *is_held.tolist(), False])).tolist()
            yield from (Register(whole.file, low, end - low) for low, end in zip(edges[::2], edges[1::2], strict=True))
        yield from (each for each in _SPECIAL if (wave.view(each) != POISON).any())

    def _read_journal(self, event: Event, journal: bytes, site: int) -> None:
        for start in range(0, len(journal), JOURNAL_ENTRY.itemsize):
            kind, in_lds, size, mask = _HEAD.unpack_from(journal, start + _HEAD_AT)
            if kind == state.Access.BRANCH:
                event.taken = bool(mask)
                continue
            lanes, addresses = lanes_of(mask), np.frombuffer(journal, np.uint64, LANES, start + _ADDRESSES_AT)
            if in_lds and int(addresses.max()) + size > self._launch.lds_bytes:  # such lanes reach nothing
                lanes, mask = lanes[addresses[lanes] + size <= self._launch.lds_bytes], 0
            if not len(lanes):
                continue
            active = slice(None) if mask == ALL_LANES else lanes
            addresses = addresses[active]
            buffer = LDS if in_lds else self.buffers[int(addresses[0]) >> REGION_SHIFT]
            if buffer.type and kind == state.Access.READ and self._loaded.get(site) != buffer.type:
                self._note_load(event, site, buffer.type)
            name = buffer.type or self._plan(site).data_type
            space = "lds" if in_lds else "global"
            access = Access(_KINDS[kind], space, buffer.name, buffer.address, name, size, lanes, addresses)  # type: ignore[arg-type]
            if kind != state.Access.READ:
                access.before = np.ndarray((LANES, size), np.uint8, journal, start + _BEFORE_AT)[active]
                access.after = np.ndarray((LANES, size), np.uint8, journal, start + _AFTER_AT)[active]
            event.accesses.append(access)
        if len(event.accesses) > 1 and event.accesses[0].space == "global" != event.accesses[1].space:
            event.accesses[1].type = event.accesses[0].type  # a load straight into LDS

    def _note_load(self, event: Event, site: int, name: str) -> None:
        self._loaded[site] = name
        for stale in (site, *self._inference.users_of(site)):
            self._plans.pop(stale, None)
        for write, where in zip(event.writes, self._plan(site).writes, strict=True):
            write.where = where


LDS = Buffer("lds", 0, "")


def _part(where: Typed, first: int, end: int) -> Typed:
    register = Register(where.register.file, first, end - first)
    return where._replace(name=name_of(register) if end > first else "", register=register)


def _describe_buffers(launch: Launch, names: Mapping[str, Array]) -> dict[int, Buffer]:
    given = {(host_address(array), array.nbytes): name for name, array in reversed([*names.items()])}
    buffers = {region: Buffer(name, region_address(region), "") for region, name in _OWN_REGIONS.items()}
    for region, (label, address, data, _) in launch.space.buffers.items():
        if region not in buffers:
            named = re.fullmatch(r"argument \d+ \((.+)\)", label)
            name = named[1] if named else "arg" + ".".join(re.findall(r"(?:argument|field) (\d+)", label))
            kind = element_of_array(launch.element_types.get(label, ""), launch.kernel.module.target)
            buffers[region] = Buffer(given.get((host_address(data), len(data)), name), address, kind)
    return buffers


def _moved(plan: _Plan, wave: Wave) -> tuple[list[Typed], list[Typed]]:
    """The registers that an instruction reaches through M0 or the stack of forked branches."""
    name, m0, mode = plan.site.instruction.name, int(wave.scalars[M0]), int(wave.scalars[MODE.first])
    if name in _FORKS:
        entry = Register("s", (mode >> Mode.STACK_POINTER_BIT) * _STACK_ENTRY_DWORDS, _STACK_ENTRY_DWORDS)
        pushed = [Typed(name_of(entry), entry, "b64", plan.site.target)] * name.endswith("fork")
        return plan.reads, plan.writes + pushed
    if name[:-4] in _RELATIVE:
        files, index, roles = "s", m0, [_RELATIVE[name[:-4]]]
    else:
        files, index = "va", m0 & 0xFF if mode & Mode.GPR_INDEXING else 0
        roles = [role for role, bit in INDEX_ENABLES.items() if m0 >> bit & 1]

    def move(where: Typed) -> Typed:
        if where.role not in roles or where.register.file not in files:
            return where
        register = where.register._replace(first=where.register.first + index)
        return where._replace(name=name_of(register), register=register)

    return [*map(move, plan.reads)], [*map(move, plan.writes)]
