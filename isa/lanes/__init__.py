"""The language in which semantics are written: lane values, and a little control flow."""

from cdna_emu.isa.lanes.flow import Spilled, Variable, counting, each_lane, load, loop, reserve, store, table, when
from cdna_emu.isa.lanes.values import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Bool,
    Float,
    Integer,
    Number,
    Value,
    concatenate,
    deinterleave,
    interleave,
    join,
    lane_ids,
    select,
    split,
)

__all__ = [
    "F32", "F64", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "Bool", "Float", "Integer", "Number", "Spilled",
    "Value", "Variable", "concatenate", "counting", "deinterleave", "each_lane", "interleave", "join", "lane_ids",
    "load", "loop", "reserve", "select", "split", "store", "table", "when",
]  # fmt: skip
