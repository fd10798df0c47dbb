"""Sources that come from other lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cdna_emu.isa.instruction import EXEC
from cdna_emu.isa.lanes import U64, select
from cdna_emu.isa.lanes.values import V
from cdna_emu.isa.semantics.machine import Machine, Unsupported
from cdna_emu.isa.semantics.vector.alu import Alu
from cdna_emu.isa.targets import ALL_LANES, LANES

_ROW_BROADCAST = 0x15
# By the control's high bits: the position in its row that a lane reads, from its own and the control's low four bits.
_ROW_CONTROLS: dict[int, Callable[[int, int], int]] = {
    0x10: lambda position, amount: position + amount,
    0x11: lambda position, amount: position - amount,
    0x12: lambda position, amount: (position - amount) % 16,
    _ROW_BROADCAST: lambda position, amount: amount,
}
_WAVE_CONTROLS: dict[int, Callable[[int], int]] = {
    0x130: lambda lane: lane + 1,
    0x134: lambda lane: (lane + 1) % LANES,
    0x138: lambda lane: lane - 1,
    0x13C: lambda lane: (lane - 1) % LANES,
    0x140: lambda lane: lane ^ 15,
    0x141: lambda lane: lane ^ 7,
    0x142: lambda lane: lane if lane < 16 else (lane & 48) - 1,
    0x143: lambda lane: min(lane, 31),
}


def lanes_where(holds: Callable[[int], object]) -> int:
    return sum(1 << lane for lane in range(LANES) if holds(lane))


def _origin(control: int, lane: int) -> int | None:
    if control < 0x100:
        return lane & ~3 | control >> 2 * (lane & 3) & 3
    if control >> 4 in _ROW_CONTROLS:
        position = _ROW_CONTROLS[control >> 4](lane & 15, control & 15)
        return lane & 48 | position if 0 <= position < 16 else None
    if control not in _WAVE_CONTROLS:
        raise Unsupported(f"the DPP control {control:#x} is reserved")
    origin = _WAVE_CONTROLS[control](lane)
    return origin if 0 <= origin < LANES else None


class Route(NamedTuple):
    """Where each lane's value comes from."""

    origins: list[int]
    zeroed: U64 | None  # lanes that read zero instead
    written: U64

    def carry(self, value: V) -> V:
        moved = value.take(self.origins)
        return moved if self.zeroed is None else select(self.zeroed.lanes(), 0, moved)


def route(m: Machine, fast: bool, origins: Sequence[int | None], enabled: int, bound_control: bool) -> Route:
    """A lane whose origin is absent or inactive reads zero under `bound_control`, and is otherwise not written."""
    indices = [lane if origin is None else origin for lane, origin in enumerate(origins)]
    present = lanes_where(lambda lane: origins[lane] is not None)
    active = m.scalar(EXEC, U64)
    if fast:
        m.bail_unless(active == ALL_LANES)
        zeroed = enabled & ~present if bound_control else 0
        return Route(indices, U64.of(zeroed) if zeroed else None, U64.of(enabled & present | zeroed))
    valid = active.lanes().take(indices).mask() & present
    if bound_control:
        return Route(indices, ~valid, active & enabled)
    return Route(indices, None, active & enabled & valid)


def dpp_route(alu: Alu) -> Route:
    control, rows, banks = alu.field("dpp_ctrl"), alu.field("row_mask"), alu.field("bank_mask")
    if alu.sources[0].total_bits > 32 and control >> 4 != _ROW_BROADCAST:
        raise Unsupported("the only DPP control for a 64-bit source is row_newbcast")
    enabled = lanes_where(lambda lane: rows >> lane // 16 & banks >> lane % 16 // 4 & 1)
    origins = [_origin(control, lane) for lane in range(LANES)]
    return route(alu.machine, alu.fast, origins, enabled, bool(alu.field("bound_ctrl")))
