"""Where a wave may go from each instruction, and a search along those paths."""

from __future__ import annotations

import operator
from bisect import bisect
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TypeAlias

from cdna_emu.isa.hazards.access import Access, access
from cdna_emu.isa.hazards.sides import UNLISTED
from cdna_emu.isa.instruction import Constant, Register
from cdna_emu.isa.semantics.flow import BRANCHES, INDIRECT_JUMPS, NO_FALL_THROUGH
from cdna_emu.listing import Listing

# One instruction is paired with no more than its nearest this many, which keeps the suspects linear in the code.
MOST_PARTNERS = 32
RETURN_ADDRESS = Register("s", 30, 2)  # in LLVM's calling convention

# Takes straight-line sites, a distance and the registers still watched. Gives the last two as they are after
# those sites, or None if nothing further on this path can matter.
Scan: TypeAlias = Callable[[range, int, int], tuple[int, int] | None]
# The least distance at which a search has been to a site with these registers.
Scanned: TypeAlias = dict[tuple[int, int], int]

_CALLS = frozenset(("s_call_b64", "s_swappc_b64"))
_JUMPS = BRANCHES | INDIRECT_JUMPS | NO_FALL_THROUGH
_ADDRESS_ARITHMETIC: dict[str, Callable[..., int]] = {
    "s_mov_b32": operator.pos,
    "s_add_u32": operator.add,
    "s_add_i32": operator.add,
    "s_sub_u32": operator.sub,
}


class Paths:
    """The paths are those that a wave could take and maybe more, since a run confirms whatever is found on them."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        instructions, target = listing.instructions, listing.program.target
        known = {id(instruction): access(instruction, target) for instruction in listing.distinct}
        self.accesses: list[Access] = [known[id(instruction)] for instruction in instructions]
        self.touches = [each.reads | each.writes | UNLISTED for each in self.accesses]

        jumps = [site for site, each in enumerate(instructions) if each.name in _JUMPS or not each.size]
        self._exits: dict[int, Sequence[int]] = {site: self._direct_exits(site) for site in jumps}
        self._labelled = {site for exits in self._exits.values() for site in exits}
        self._go_anywhere: set[int] = set()
        self._known_users: dict[int, list[int]] = {}
        starts = self._labelled.copy()
        for site in jumps:
            if instructions[site].name in INDIRECT_JUMPS:
                self._exits[site] = self._indirect_exits(site)
        for exits in {id(exits): exits for exits in self._exits.values()}.values():
            starts.update(exits)
        self._run_ends = self._find_run_ends(starts)

    def _direct_exits(self, site: int) -> list[int]:
        return [to for to in (self.listing.fall_through(site), self.listing.branch_target(site)) if to is not None]

    def _indirect_exits(self, site: int) -> Sequence[int]:
        jump = self.listing.instructions[site]
        if jump.name in ("s_setpc_b64", "s_swappc_b64"):
            if (known := self._constant_target(site)) is not None:
                return [known]
            if jump.operands["src0"] in self._link_registers and jump.name == "s_setpc_b64":
                return self._return_sites
            if jump.name == "s_swappc_b64":
                return self._function_entries
        self._go_anywhere.add(site)
        return self._direct_exits(site)

    def _constant_target(self, jump: int) -> int | None:
        """Where a jump goes, if the straight line before it adds constants to s_getpc. The low dword tells."""
        listing, start = self.listing, jump
        while start > 0 and start not in self._labelled and start - 1 not in self._exits:
            start -= 1
        values: dict[int, int] = {}  # by the register's bit

        def value(role: str, each: Access) -> int | None:
            operand = each.instruction.operands[role]
            return operand.bits if isinstance(operand, Constant) else values.get(1 << operand.first)

        for site in range(start, jump):
            each, result = self.accesses[site], None
            if each.instruction.name == "s_getpc_b64":
                result = listing.addresses[site] + each.instruction.size
            elif compute := _ADDRESS_ARITHMETIC.get(each.instruction.name):
                sources = [value(role, each) for role in ("src0", "src1") if role in each.instruction.operands]
                result = None if None in sources else compute(*sources) & 0xFFFFFFFF
            values = {bit: known for bit, known in values.items() if not bit & each.writes}
            if result is not None:
                values[each.writes & -each.writes] = result
        address = value("src0", self.accesses[jump])
        return None if address is None else listing.site_at.get(address)

    @cached_property
    def _calls(self) -> list[int]:
        return [site for site in self._exits if self.listing.instructions[site].name in _CALLS]

    @cached_property
    def _link_registers(self) -> set[Register | Constant]:
        return {RETURN_ADDRESS, *(self.listing.instructions[site].operands["dst"] for site in self._calls)}

    @cached_property
    def _return_sites(self) -> list[int]:
        return [site + 1 for site in self._calls if site + 1 < len(self.listing)]

    @cached_property
    def _function_entries(self) -> list[int]:
        """Named places, and those that no other instruction leads to."""
        program, site_at = self.listing.program, self.listing.site_at
        named = {site_at.get(address) for name, address in program.symbols.items() if not name.startswith(".L")}
        orphans = {0, *(site + 1 for site in self._exits)} - self._labelled - set(self._return_sites)
        entries = {self._past_padding(site) for site in range(len(self.listing)) if site in named or site in orphans}
        return sorted(entries - {site_at.get(kernel.entry) for kernel in program.kernels})

    def _past_padding(self, site: int) -> int:
        """Alignment fills the gap before a kernel with s_nop, which would lead into it."""
        while self.listing.instructions[site].name == "s_nop":
            site += 1
        return site

    def _find_run_ends(self, starts: set[int]) -> list[int]:
        """For each site, the end of the straight line that it is in."""
        ends: list[int] = []
        for end in sorted({len(self.listing), *starts, *(site + 1 for site in self._exits)}):
            ends += [end] * (end - len(ends))
        return ends

    def _users(self, registers: int) -> list[int]:
        if registers not in self._known_users:
            self._known_users[registers] = [site for site, bits in enumerate(self.touches) if bits & registers]
        return self._known_users[registers]

    def search(self, first: int, registers: int, scan: Scan, scanned: Scanned) -> None:
        """Scans the paths that follow a site, nearest first. A place is scanned again only at a smaller distance."""
        waiting = deque([(first, 0, registers)])
        while waiting:
            last, distance, registers = waiting.popleft()
            for start in self._exits.get(last, (last + 1,)):
                if distance < scanned.get((start, registers), distance + 1):
                    scanned[start, registers] = distance
                    end = self._run_ends[start]
                    if after := scan(range(start, end), distance, registers):
                        waiting.append((end - 1, *after))
            if last in self._go_anywhere:  # the shortest way to a user is then to land on it
                users = self._users(registers)
                following = bisect(users, last)
                for site in users[following:] + users[:following]:
                    scan(range(site, site + 1), distance, registers)

    def line_before(self, site: int) -> range:
        """The sites that every wave passes just before this one, nearest first."""
        start = site
        while start > 0 and self._run_ends[start - 1] == self._run_ends[site]:
            start -= 1
        return range(site - 1, start - 1, -1)


@lru_cache(maxsize=1)
def paths_of(listing: Listing) -> Paths:
    """The wait and hazard checks ask in turn, and share the work."""
    return Paths(listing)
