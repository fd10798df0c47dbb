"""Instructions with too few wait states between them."""

from __future__ import annotations

from collections.abc import Mapping

from cdna_emu.checks.paths import MOST_PARTNERS, RETURN_ADDRESS, Paths, paths_of
from cdna_emu.checks.suspects import Sighting, Suspect
from cdna_emu.findings import Finding, Place
from cdna_emu.isa.encoding.registers import register_name
from cdna_emu.isa.encoding.symbolic import show_hwreg
from cdna_emu.isa.hazards.access import first_range
from cdna_emu.isa.hazards.sides import HARDWARE_REGISTERS
from cdna_emu.isa.hazards.table import Demand, Hazard, demands, hazard
from cdna_emu.isa.instruction import Instruction
from cdna_emu.isa.semantics.flow import BRANCHES
from cdna_emu.listing import Listing

_LONGEST_NOP = 16
_ENOUGH = 100  # wait states, for any rule
_CALL_AND_RETURN = ("s_swappc_b64", "s_setpc_b64")


def _wait_states(instruction: Instruction) -> int:
    if instruction.name == "s_nop":
        return instruction.modifiers["simm16"] % _LONGEST_NOP + 1
    # LLVM pads nothing across its calls and returns, so its figure there is 0.
    is_compiled_call = instruction.name in _CALL_AND_RETURN and RETURN_ADDRESS in instruction.operands.values()
    return _ENOUGH if is_compiled_call else 1


def _costs(listing: Listing) -> list[int]:
    """LLVM counts both branches that end a block even where the first is taken, so the first pays for the two."""
    instructions = listing.instructions
    costs = [_wait_states(instruction) for instruction in instructions]
    targets = {listing.branch_target(site) for site, each in enumerate(instructions) if each.name in BRANCHES}
    for site in reversed(range(1, len(instructions))):
        is_second = instructions[site].name in BRANCHES and instructions[site - 1].name.startswith("s_cbranch")
        if is_second and site not in targets:
            costs[site - 1], costs[site] = costs[site - 1] + costs[site], 0
    return costs


class _Tracker:
    """Follows an instruction for as many wait states as anything may need after it."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._costs = _costs(paths.listing)
        self.padding: dict[int, int] = {}  # wait states that are supposed before a site

    def follow(self, first: int) -> dict[int, Hazard]:
        """The sites that come too soon on some path."""
        each = self._paths.accesses[first]
        found: dict[int, Hazard] = {}
        for demand in demands(each.instruction.name, each.kind, each.passes, self._paths.listing.program.target):
            if registers := demand.side.registers(each):
                self._follow(first, demand, registers, found)
        return found

    def _follow(self, first: int, demand: Demand, watched: int, found: dict[int, Hazard]) -> None:
        accesses, touches, costs, padding = self._paths.accesses, self._paths.touches, self._costs, self.padding
        most = demand.rules[0][0]

        def scan(sites: range, between: int, registers: int) -> tuple[int, int] | None:
            for site in sites:
                if padding:
                    between += padding.get(site, 0)
                if touches[site] & registers:
                    met = hazard(demand, accesses[first], registers, accesses[site])
                    if met and between < met.wait_states and len(found) < MOST_PARTNERS:
                        if site not in found or found[site].wait_states < met.wait_states:
                            found[site] = met
                        between = met.wait_states  # a run with fewer is reported here, and not again further on
                    registers &= ~accesses[site].writes
                between += costs[site]
                if between >= most or not registers:
                    return None
            return between, registers

        self._paths.search(first, watched, scan, {})


def suspects(listing: Listing) -> list[Suspect]:
    tracker = _Tracker(paths_of(listing))
    return [
        Suspect(first, second, wait_states=met.wait_states)
        for first in range(len(listing))
        for second, met in tracker.follow(first).items()
    ]


def _nops(wait_states: int) -> str:
    sizes = [min(wait_states - done, _LONGEST_NOP) for done in range(0, wait_states, _LONGEST_NOP)]
    return " and ".join(f"`s_nop {size - 1}`" for size in sizes)


def _repair(paths: Paths, second: int, lacking: int) -> str:
    listing = paths.listing
    if paths.line_before(second) and listing.instructions[second - 1].name == "s_nop":
        longer = _wait_states(listing.instructions[second - 1]) + lacking
        return f"change the s_nop at {listing.place(second - 1)} to {_nops(longer)}"
    return f"put {_nops(lacking)} before {listing.place(second)}"


def _finding(paths: Paths, suspect: Suspect, met: Hazard, sighting: Sighting) -> Finding:
    listing, first = paths.listing, paths.accesses[suspect.first]
    if met.registers & HARDWARE_REGISTERS:
        register = show_hwreg(first.instruction.modifiers["simm16"], listing.program.target)
    else:
        register = register_name(first_range(met.registers))
    needed, between = suspect.wait_states, sighting.distance
    message = (
        f"{met.rule.second.text.format(register)} {between} wait state{'s' * (between != 1)} after "
        f"{met.rule.first.text.format('it', passes=first.passes)}; {listing.program.target} needs {needed}"
    )
    return Finding(
        "hazard",
        message,
        Place.of(listing, suspect.second, "too soon"),
        (Place.of(listing, suspect.first, f"needs {needed} wait state{'s' * (needed != 1)} after it"),),
        _repair(paths, suspect.second, needed - between),
        sighting.times,
    )


def findings(listing: Listing, seen: Mapping[Suspect, Sighting]) -> list[Finding]:
    """One finding for each missing s_nop. Suspects with a queue are passed over."""
    worst_first = sorted(
        (suspect for suspect in seen if suspect.queue is None),
        key=lambda suspect: (suspect.second, seen[suspect].distance - suspect.wait_states, -suspect.first),
    )
    if not worst_first:
        return []
    paths, found = paths_of(listing), []
    tracker = _Tracker(paths)
    for suspect in worst_first:
        # A pair that the repairs so far would part is not reported.
        if suspect.second not in tracker.padding and (met := tracker.follow(suspect.first).get(suspect.second)):
            found.append(_finding(paths, suspect, met, seen[suspect]))
            tracker.padding[suspect.second] = suspect.wait_states - seen[suspect].distance
    return found
