"""The wait-state tables. Each figure is the smaller of that in AMD's ISA guide and that which LLVM 22 pads to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple, TypeAlias

from cdna_emu.isa.hazards import sides as s
from cdna_emu.isa.hazards.access import Access, Kind
from cdna_emu.isa.hazards.sides import Side
from cdna_emu.isa.targets import Target

Figure: TypeAlias = int | Mapping[int, int]  # a mapping goes by the passes of the first instruction


class Rule(NamedTuple):
    """It holds where the two sides have a register in common."""

    first: Side
    second: Side
    figures: tuple[Figure, Figure, Figure, Figure]  # gfx908, gfx90a, gfx942, gfx950
    when: Callable[[Access, Access], bool] | None = None


def _passes(more: int, two_passes: int | None = None) -> Mapping[int, int]:
    """As many wait states as the MFMA has passes, and `more`."""
    return {2: 2 + more if two_passes is None else two_passes, 4: 4 + more, 8: 8 + more, 16: 16 + more}


_TWO_PASSES_ONLY = {2: 2}

# fmt: off
RULES = (
    Rule(s.SETREG,                s.GETREG_OR_SETREG, (2, 2, 2, 2)),
    Rule(s.SALU_WRITES_M0,        s.USES_M0,          (1, 1, 1, 1)),
    Rule(s.WIDE_STORE,            s.VALU_OVERWRITES,  (1, 1, 2, 2)),

    Rule(s.VALU_WRITES_SGPR,      s.VMEM_ADDRESS,     (5, 5, 5, 5)),
    Rule(s.VALU_WRITES_SGPR,      s.LANE_SELECT,      (4, 4, 4, 4)),
    Rule(s.VALU_WRITES_SGPR,      s.DIV_FMAS,         (4, 4, 4, 4)),
    Rule(s.VALU_WRITES_SGPR,      s.SCALAR_DATA,      (0, 0, 2, 2)),
    Rule(s.VALU_WRITES_SGPR,      s.DPP,              (5, 5, 5, 5)),
    Rule(s.VALU_WRITES_SGPR,      s.LANE_ACCESS,      (0, 0, 4, 4)),
    Rule(s.VALU_WRITES_SGPR,      s.PERMLANE,         (0, 0, 0, 4)),
    Rule(s.VALU_WRITES_SGPR,      s.MFMA,             (4, 4, 4, 4)),
    Rule(s.VALU_WRITES_SGPR,      s.ACC_WRITE_RUNS,   (4, 0, 0, 0)),

    Rule(s.VALU_WRITES_VGPR,      s.DPP_SOURCE,       (2, 2, 2, 2)),
    Rule(s.VALU_WRITES_VGPR,      s.READLANE_SOURCE,  (0, 0, 1, 1)),
    Rule(s.VALU_WRITES_VGPR,      s.PERMLANE_SOURCE,  (0, 0, 0, 2)),
    Rule(s.VALU_WRITES_ARCH_VGPR, s.MFMA_READS,       (2, 0, 0, 0)),
    Rule(s.VALU_WRITES_ARCH_VGPR, s.ACC_WRITE_SOURCE, (2, 0, 0, 0)),
    Rule(s.NON_DOT_WRITES_VGPR,   s.MFMA_READS,       (0, 2, 2, 2)),
    Rule(s.TRANS_WRITES,          s.NON_TRANS_READS,  (0, 0, 1, 1)),
    Rule(s.MOVED_RESULT,          s.VALU_CONSUMES,    (0, 0, 1, 1)),
    Rule(s.DOT_WRITES,            s.DOT_FACTOR,       (0, 3, 3, 3)),
    Rule(s.DOT_WRITES,            s.ANY_READS,        (0, 3, 3, 3), s.other_opcode),
    Rule(s.DOT_WRITES,            s.ANY_OVERWRITES,   (0, 3, 3, 3), s.other_opcode),

    Rule(s.ACC_WRITE,             s.MFMA_C,           (1, 0, 0, 0)),
    Rule(s.ACC_WRITE,             s.MFMA_INPUT,       (3, 0, 0, 0)),
    Rule(s.ACC_WRITE,             s.ACC_READ,         (3, 0, 0, 0)),

    Rule(s.XDL_WRITES,       s.MFMA_C,          (0, 0, _TWO_PASSES_ONLY, _TWO_PASSES_ONLY), s.same_tile),
    Rule(s.XDL_WRITES,       s.XDL_C,           (2, _passes(0), _passes(1), _passes(2)), s.other_tile),
    Rule(s.XDL_WRITES,       s.SGEMM_C,         (2, _passes(0), _passes(1), _passes(2, 3)), s.other_tile),
    Rule(s.XDL_WRITES,       s.F64_C,           (0, _passes(1), _passes(1), _passes(2, 3)), s.other_tile),
    Rule(s.XDL_WRITES,       s.MFMA_INPUT,      (4, _passes(3), _passes(3), _passes(4, 5))),
    Rule(s.XDL_WRITES,       s.ANY_READS,       (_passes(2), _passes(3), _passes(3), _passes(4, 5))),
    Rule(s.XDL_WRITES,       s.VALU_OVERWRITES, (_passes(-1), _passes(3), _passes(3), _passes(4, 5))),
    Rule(s.XDL_READS_C,      s.VALU_OVERWRITES, (_passes(-3, 0), _passes(-1), _passes(-1), _passes(-1))),

    Rule(s.SGEMM_WRITES,     s.SGEMM_C,         (0, 0, 0, _TWO_PASSES_ONLY), s.same_tile),
    Rule(s.SGEMM_WRITES,     s.XDL_C,           (2, _passes(0), 0, 0), s.other_tile),
    Rule(s.SGEMM_WRITES,     s.SGEMM_C,         (2, _passes(0), _passes(0), _passes(0)), s.other_tile),
    Rule(s.SGEMM_WRITES,     s.F64_C,           (0, _passes(1), _passes(0), _passes(0)), s.other_tile),
    Rule(s.SGEMM_WRITES,     s.MFMA_INPUT,      (4, _passes(3), _passes(2), _passes(2))),
    Rule(s.SGEMM_WRITES,     s.ANY_READS,       (_passes(2), _passes(3), _passes(2), _passes(2))),
    Rule(s.SGEMM_WRITES,     s.VALU_OVERWRITES, (_passes(-1), _passes(3), _passes(2), _passes(2))),
    Rule(s.SGEMM_READS_C,    s.VALU_OVERWRITES, (_passes(-3, 0), _passes(-1), 0, 0)),

    Rule(s.F64_4X4_WRITES,   s.F64_C,           (0, 4, 4, 4)),
    Rule(s.F64_4X4_WRITES,   s.SGEMM_C,         (0, 0, 4, 4)),
    Rule(s.F64_4X4_WRITES,   s.MFMA_INPUT,      (0, 6, 6, 6)),
    Rule(s.F64_4X4_WRITES,   s.VALU_READS,      (0, 6, 6, 6)),
    Rule(s.F64_4X4_WRITES,   s.VALU_OVERWRITES, (0, 6, 6, 6)),
    Rule(s.F64_4X4_WRITES,   s.MEMORY_READS,    (0, 9, 9, 9)),

    Rule(s.F64_16X16_WRITES, s.F64_C,           (0, 9, 9, 17), s.other_tile),
    Rule(s.F64_16X16_WRITES, s.SGEMM_C,         (0, 0, 9, 17)),
    Rule(s.F64_16X16_WRITES, s.MFMA_INPUT,      (0, 11, 11, 19)),
    Rule(s.F64_16X16_WRITES, s.VALU_READS,      (0, 11, 11, 19)),
    Rule(s.F64_16X16_WRITES, s.VALU_OVERWRITES, (0, 11, 11, 11)),
    Rule(s.F64_16X16_WRITES, s.MEMORY_READS,    (0, 18, 18, 18)),
)
# fmt: on


class Demand(NamedTuple):
    """The rules that share a first side, each with its figure, largest first."""

    side: Side
    rules: tuple[tuple[int, Rule], ...]


@cache
def demands(name: str, kind: Kind, passes: int, target: Target) -> tuple[Demand, ...]:
    """What may be asked of the instructions that follow one of this sort."""
    by_side: dict[Side, list[tuple[int, Rule]]] = {}
    for rule in _rules_after(kind):
        figure = rule.figures[target.generation - 1]
        wait_states = figure if isinstance(figure, int) else figure.get(passes, 0)
        if wait_states and rule.first.admits(name, kind):
            by_side.setdefault(rule.first, []).append((wait_states, rule))
    return tuple(Demand(side, tuple(sorted(rules, key=lambda row: -row[0]))) for side, rules in by_side.items())


@cache
def _rules_after(kind: Kind) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES if kind in rule.first.kinds)


class Hazard(NamedTuple):
    wait_states: int
    rule: Rule
    registers: int


def hazard(demand: Demand, first: Access, registers: int, second: Access) -> Hazard | None:
    """The strictest of a demand's rules that `second` meets through these registers of `first`."""
    for wait_states, rule in demand.rules:
        if rule.second.admits(second.instruction.name, second.kind):
            common = registers & rule.second.registers(second)
            if common and (rule.when is None or rule.when(first, second)):
                return Hazard(wait_states, rule, common)
    return None
