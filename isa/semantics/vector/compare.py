"""Comparisons. Each has a v_cmp form, and a v_cmpx form that also writes EXEC."""

from __future__ import annotations

from collections.abc import Callable

from cdna_emu.isa.lanes import F32, F64, I16, I32, I64, U16, U32, U64, Bool, select
from cdna_emu.isa.lanes.ieee import INFINITY, bits_of, is_signalling
from cdna_emu.isa.semantics.vector.alu import Alu, Rule
from cdna_emu.isa.semantics.vector.framework import Op, define_valu
from cdna_emu.isa.semantics.vector.kinds import F16, F, N

_FLOATS = {"f16": F16, "f32": F32, "f64": F64}
_INTEGERS = {"i16": I16, "u16": U16, "i32": I32, "u32": U32, "i64": I64, "u64": U64}


def _comparison(floats: str, integers: str = "", rules: Rule = Rule.NONE) -> Callable[[Op], Op]:
    """Defines a test under its name for floats, and under that for integers if it has one."""
    kinds: dict[str, object] = {f"{floats}_{suffix}": kind for suffix, kind in _FLOATS.items()}
    if integers:
        kinds |= {f"{integers}_{suffix}": kind for suffix, kind in _INTEGERS.items()}

    def register(test: Op) -> Op:
        for prefix, all_rules in (("v_cmp", rules), ("v_cmpx", rules | Rule.SETS_EXEC)):
            for name, kind in kinds.items():
                define_valu(f"{prefix}_{name}", test, kind, all_rules)
        return test

    return register


@_comparison("f", "f")
def never(a: N, b: N) -> Bool:
    return Bool.of(False)


@_comparison("tru", "t")
def always(a: N, b: N) -> Bool:
    return Bool.of(True)


@_comparison("eq", "eq")
def equal(a: N, b: N) -> Bool:
    return a == b


@_comparison("neq", "ne")
def not_equal(a: N, b: N) -> Bool:
    return a != b


@_comparison("lt", "lt")
def less(a: N, b: N) -> Bool:
    return a < b


@_comparison("le", "le")
def less_or_equal(a: N, b: N) -> Bool:
    return a <= b


@_comparison("gt", "gt")
def greater(a: N, b: N) -> Bool:
    return a > b


@_comparison("ge", "ge")
def greater_or_equal(a: N, b: N) -> Bool:
    return a >= b


@_comparison("lg")
def less_or_greater(a: F, b: F) -> Bool:
    return (a < b) | (a > b)


@_comparison("nlt")
def not_less(a: F, b: F) -> Bool:
    return ~(a < b)


@_comparison("nle")
def not_less_or_equal(a: F, b: F) -> Bool:
    return ~(a <= b)


@_comparison("ngt")
def not_greater(a: F, b: F) -> Bool:
    return ~(a > b)


@_comparison("nge")
def not_greater_or_equal(a: F, b: F) -> Bool:
    return ~(a >= b)


@_comparison("nlg")
def not_less_or_greater(a: F, b: F) -> Bool:
    return ~less_or_greater(a, b)


@_comparison("u")
def unordered(a: F, b: F) -> Bool:
    return a.is_nan() | b.is_nan()


@_comparison("o")
def ordered(a: F, b: F) -> Bool:
    return ~unordered(a, b)


@_comparison("class", rules=Rule.KEEPS_INPUTS | Rule.SEES_SIGNALS)
def in_class(alu: Alu, a: F, classes: U32) -> Bool:
    """Bits 0 and 1 stand for signalling and quiet NaNs; 2 to 9 go from -inf over normal, denormal and zero to +inf."""
    size = abs(a)
    rank = select(size < alu.sources[0].smallest_normal, (size > 0).to(U32), select(size < INFINITY, U32.of(2), 3))
    position = select(bits_of(a) < 0, 5 - rank, 6 + rank)
    if not alu.rules_out(a.is_nan()):
        position = select(a.is_nan(), (~is_signalling(a)).to(U32), position)
    return classes.bit(position)
