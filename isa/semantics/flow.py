"""Which instructions change the flow of control, and which counters the others raise."""

from __future__ import annotations

from enum import IntEnum

# These have a target in simm16.
BRANCHES = frozenset(
    ["s_branch", "s_call_b64", "s_cbranch_i_fork"]
    + [f"s_cbranch_{condition}" for condition in ("scc0", "scc1", "vccz", "vccnz", "execz", "execnz")]
)
INDIRECT_JUMPS = frozenset(["s_setpc_b64", "s_swappc_b64", "s_cbranch_g_fork", "s_cbranch_join"])
NO_FALL_THROUGH = frozenset(["s_branch", "s_call_b64", "s_endpgm", "s_setpc_b64", "s_swappc_b64"])
MODE_SETTERS = frozenset(["s_setreg_b32", "s_setreg_imm32_b32", "s_set_gpr_idx_on", "s_set_gpr_idx_off", "s_setvskip"])


class Queue(IntEnum):
    """Memory instructions that finish alike. The first two finish in order, the others in any order."""

    VECTOR = 0  # vmcnt
    LDS = 1  # lgkmcnt
    SCALAR = 2  # lgkmcnt
    FLAT_VECTOR = 3  # a flat instruction is in both of these
    FLAT_LDS = 4


QUEUES = {
    **dict.fromkeys(("MUBUF", "MTBUF", "GLOBAL", "SCRATCH"), (Queue.VECTOR,)),
    "DS": (Queue.LDS,),
    "SMEM": (Queue.SCALAR,),
    "FLAT": (Queue.FLAT_VECTOR, Queue.FLAT_LDS),
}
# A full counter holds up the next instruction, so no more than this many are ever pending.
MOST_PENDING = {Queue.VECTOR: 63, Queue.LDS: 15}
