"""The registers that each instruction reads and writes, each with the type in which it is best shown.

Loads, moves and bit operations have no type of their own. They take that of the next instruction that uses their
result, and a store takes that of the instruction that made its data. This only guides the display, so it follows
the order of the code and its loops, not every path.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cdna_emu.isa import effects
from cdna_emu.isa.encoding.opcodes import matrix_operands, opcodes
from cdna_emu.isa.instruction import Instruction, Register
from cdna_emu.isa.matrix.job import op_of
from cdna_emu.isa.targets import Target
from cdna_emu.listing import Listing
from cdna_emu.trace.elements import PLAIN, element

_BITS = ("b16", "b32", "b64", "b128")
_MASKS = (effects.EXEC, effects.VCC)
_MOVES = effects.names(
    "{s,v}_mov_{b32,b64}",
    "s_cselect_{b32,b64}",
    "v_{pk_mov,cndmask,readfirstlane,perm}_b32",
    "v_accvgpr_{read,write,mov}_b32",
)
_MEMORY = effects.VECTOR_MEMORY | {"DS", "SMEM"}
_Key = tuple[str, int]  # a register's file and number


class Hint(NamedTuple):
    """What is known of one dword."""

    type: str = ""
    part: int = 0  # its place among the dwords that an element spans
    load: int | None = None  # the site that loaded it, whose buffer may have a better type


class Piece(NamedTuple):
    register: Register
    role: str
    type: str
    load: int | None


class _Operand(NamedTuple):
    register: Register
    role: str
    hints: list[Hint] | None  # None where the instruction takes any bits
    keys: list[_Key]


class _Operands(NamedTuple):
    reads: list[_Operand]
    writes: list[_Operand]


def _declared_types(instruction: Instruction, target: Target) -> dict[str, str]:
    parameters = opcodes(target)[instruction.name].operands
    if instruction.family == "MAI":
        parameters = matrix_operands(op_of(instruction, target))
    types = {role: kind.element.replace("xf32", "f32") for role, (kind, _) in parameters.items()}
    types |= dict.fromkeys(types.keys() & {"scale_a", "scale_b"}, "e8m0")
    if instruction.family in _MEMORY:
        for role in instruction.operands.keys() & {"addr", "base"}:
            dwords = instruction.operands[role].dwords
            is_buffer = instruction.family in ("MUBUF", "MTBUF") and role == "addr"
            types[role] = "u32" if dwords == 1 or is_buffer else "ptr" if dwords == 2 else "descriptor"
        if "dst" in types and any(word in instruction.name for word in ("_load_u", "_read_u")):
            types["dst"] = PLAIN
    return {role: name for role, name in types.items() if name not in _BITS}


def _operands(instruction: Instruction, target: Target) -> _Operands:
    if not instruction.size:
        return _Operands([], [])
    touched, types = effects.effects(instruction, target), _declared_types(instruction, target)

    def describe(register: Register, role: str) -> _Operand:
        name = types.get(role, "mask" if register in _MASKS else "u32" if register == effects.SCC else "")
        keys: list[_Key] = [(register.file, register.first + dword) for dword in range(register.dwords)]
        hints = [Hint(name, dword % element(name, target).unit) for dword in range(len(keys))] if name else None
        return _Operand(register, role, hints, keys)

    def listed(registers: tuple[Register, ...], are_results: bool) -> Iterator[_Operand]:
        for register in registers:
            roles = [role for role, operand in instruction.operands.items() if operand == register]
            fitting = [role for role in roles if (role in ("dst", "sdst")) == are_results]
            if instruction.family == "MAI" and not are_results:  # one register may be both A and B
                yield from (describe(register, role) for role in roles if role != "dst" or "smfmac" in instruction.name)
            else:
                yield describe(register, next(iter(fitting or roles), ""))

    return _Operands(list(listed(touched.reads, False)), list(listed(touched.writes, True)))


class Inference:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._target = listing, listing.program.target
        distinct = {id(each): _operands(each, self._target) for each in listing.distinct}
        self._operands = [distinct[id(each)] for each in listing.instructions]
        self._wanted: list[dict[_Key, Hint]] = [{}] * len(listing)  # of each site's results
        self._at_loops: dict[int | None, dict[_Key, Hint]] = {loop.start: {} for loop in listing.loops}
        for _ in range(1 + bool(listing.loops)):
            self._find_uses()
        self._held: list[dict[_Key, Hint]] = []  # in each site's sources
        self._made: list[dict[_Key, Hint]] = []
        self._users: dict[int | None, set[int]] = defaultdict(set)
        self._find_producers()

    def _find_uses(self) -> None:
        uses: dict[_Key, Hint] = {}
        for site in reversed(range(len(self._listing))):
            uses |= self._at_loops.get(self._listing.branch_target(site), {})
            reads, writes = self._operands[site]
            wanted = self._wanted[site] = {key: uses.pop(key) for each in writes for key in each.keys if key in uses}
            is_move = self._listing.instructions[site].name in _MOVES
            for source in reads:
                if source.hints:
                    uses.update(zip(source.keys, source.hints, strict=True))
                elif is_move:
                    pairs = zip(source.keys, writes[0].keys, strict=False)
                    uses.update((key, wanted[result]) for key, result in pairs if result in wanted)
            if site in self._at_loops:
                self._at_loops[site] = dict(uses)

    def _find_producers(self) -> None:
        held: dict[_Key, Hint] = {}
        for site, (reads, writes) in enumerate(self._operands):
            instruction = self._listing.instructions[site]
            self._held.append({key: held[key] for each in reads for key in each.keys if key in held})
            load = site if instruction.family in effects.VECTOR_MEMORY else None
            moved = [each.keys for each in reads if each.role and not each.hints and instruction.name in _MOVES]
            made = {}
            for result in writes:
                for dword, key in enumerate(result.keys):
                    sources = (held[keys[dword]] for keys in moved if dword < len(keys) and keys[dword] in held)
                    hint = result.hints[dword] if result.hints else self._wanted[site].get(key) or next(sources, Hint())
                    made[key] = hint if result.hints or load is None else hint._replace(load=load)
            self._made.append(made)
            for hint in self._held[site].values():
                self._users[hint.load].add(site)
            held |= made

    def reads(self, site: int) -> list[Piece]:
        return [
            piece
            for register, role, hints, keys in self._operands[site].reads
            for piece in self._pieces(
                register, role, dict(zip(keys, hints, strict=True)) if hints else self._held[site]
            )
        ]

    def writes(self, site: int) -> list[Piece]:
        results = self._operands[site].writes
        return [piece for each in results for piece in self._pieces(each.register, each.role, self._made[site])]

    def users_of(self, load: int) -> set[int]:
        """The sites that take a type from a load."""
        return self._users[load]

    def contents(self, register: Register, site: int) -> list[Piece]:
        """Any registers, as the instructions before a site leave them."""
        hints: dict[_Key, Hint] = {}
        for dword in range(register.dwords):
            key = register.file, register.first + dword
            hints[key] = next((made[key] for made in reversed(self._made[:site]) if key in made), Hint())
        return [Piece(register, "", "mask", None)] if register in _MASKS else self._pieces(register, "", hints)

    def _pieces(self, register: Register, role: str, known: Mapping[_Key, Hint]) -> list[Piece]:
        """Splits registers where their type changes. Part of an element is plain bits."""
        file, first, dwords = register
        hints = [known.get((file, first + dword), Hint()) for dword in range(dwords)]
        pieces: list[Piece] = []
        start = 0
        while start < dwords:
            name, _, load = hints[start]
            count = element(name, self._target).unit if name else 1
            if [hint[:2] for hint in hints[start : start + count]] != [(name, part) for part in range(count)]:
                name, count = "", 1
            piece = Piece(Register(file, first + start, count), role, name or PLAIN, load)
            if pieces and pieces[-1][2:] == piece[2:] and (file != "s" or count == 1):
                earlier = pieces.pop().register
                piece = piece._replace(register=earlier._replace(dwords=earlier.dwords + count))
            pieces.append(piece)
            start += count
        return pieces
