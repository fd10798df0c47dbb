"""Loads and stores."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from cdna_emu.isa.lanes import I32, U32
from cdna_emu.isa.semantics.machine import Machine
from cdna_emu.isa.semantics.memory import addressing
from cdna_emu.isa.semantics.memory.addressing import Locate, dwords_of, load, store, write_dwords
from cdna_emu.isa.semantics.registry import instruction


class Element(NamedTuple):
    size: int
    signed: bool = False
    half: int | None = None  # the half of the register that a d16 form uses


def write_half(m: Machine, value: U32, half: int, dword: int = 0) -> None:
    """With ECC a load must write the whole register, so the other half becomes 0."""
    placed = (value & 0xFFFF) << 16 * half
    m.write("dst", placed if m.shape.ecc else placed | m.read("dst", U32, dword) & 0xFFFF0000 >> 16 * half, dword)


def deliver_to_lds(m: Machine, dwords: list[U32]) -> None:
    size = 4 * len(dwords)
    store(addressing.lds_by_lane(m, size), dwords)


def _define_load(name: str, locate: Locate, element: Element) -> None:
    @instruction(name)
    def load_(m: Machine) -> None:
        dwords = load(locate(m, element.size))
        if element.signed:
            dwords = [dwords[0].view(I32).field(0, 8 * element.size).view(U32)]
        if m.shape.modifiers.get("lds"):
            deliver_to_lds(m, dwords)
        elif element.half is None:
            write_dwords(m, dwords)
        else:
            write_half(m, dwords[0], element.half)


def _define_store(name: str, locate: Locate, element: Element) -> None:
    @instruction(name)
    def store_(m: Machine) -> None:
        data = dwords_of(m, "data0") + (dwords_of(m, "data1") if "data1" in m.shape.operands else [])
        store(locate(m, element.size), [data[0] >> 16] if element.half else data)


def _dwords(*counts: int) -> dict[str, Element]:
    return {"dword" + f"x{count}" * (count > 1): Element(4 * count) for count in counts}


def _halves(elements: dict[str, Element]) -> dict[str, Element]:
    return {
        name + suffix: element._replace(half=half)
        for name, element in elements.items()
        for half, suffix in enumerate(("_d16", "_d16_hi"))
    }


def _define(prefix: str, locate: Locate, loads: dict[str, Element], stores: dict[str, Element]) -> None:
    verbs = ("read", "write") if prefix == "ds" else ("load", "store")
    for suffix, element in loads.items():
        _define_load(f"{prefix}_{verbs[0]}_{suffix}", locate, element)
    for suffix, element in stores.items():
        _define_store(f"{prefix}_{verbs[1]}_{suffix}", locate, element)


_BYTE, _SIGNED_BYTE, _SHORT, _SIGNED_SHORT = Element(1), Element(1, True), Element(2), Element(2, True)
_HIGH_BYTE, _HIGH_SHORT = Element(1, half=1), Element(2, half=1)
_LOADS = {"ubyte": _BYTE, "sbyte": _SIGNED_BYTE, "ushort": _SHORT, "sshort": _SIGNED_SHORT} | _dwords(1, 2, 3, 4)
_HALF_LOADS = _halves({"ubyte": _BYTE, "sbyte": _SIGNED_BYTE, "short": _SHORT})
_LDS_LOADS = {f"lds_{name}": element for name, element in _LOADS.items() if element.size <= 4}
_WIDE_LDS_LOADS = {f"lds_{name}": element for name, element in _dwords(3, 4).items()}
_STORES = {"byte": _BYTE, "short": _SHORT, "byte_d16_hi": _HIGH_BYTE, "short_d16_hi": _HIGH_SHORT} | _dwords(1, 2, 3, 4)
_WIDE = {f"b{8 * size}": Element(size) for size in (4, 8, 12, 16)}

_define("buffer", addressing.buffer, _LOADS | _HALF_LOADS, _STORES)
_define("flat", addressing.flat, _LOADS | _HALF_LOADS, _STORES)
_define("global", addressing.global_, _LOADS | _HALF_LOADS | _LDS_LOADS | _WIDE_LDS_LOADS, _STORES)
_define("scratch", addressing.scratch, _LOADS | _HALF_LOADS | _LDS_LOADS, _STORES)
_define("s", addressing.scalar, _dwords(1, 2, 4, 8, 16), _dwords(1, 2, 4))
_define("s_buffer", addressing.scalar_buffer, _dwords(1, 2, 4, 8, 16), _dwords(1, 2, 4))
_define("s_scratch", partial(addressing.scalar, scale=64), _dwords(1, 2, 4), _dwords(1, 2, 4))
_define("ds", addressing.lds_by_lane, {"addtid_b32": Element(4)}, {"addtid_b32": Element(4)})
_define(
    "ds",
    addressing.lds,
    {"u8": _BYTE, "i8": _SIGNED_BYTE, "u16": _SHORT, "i16": _SIGNED_SHORT}
    | _halves({"u8": _BYTE, "i8": _SIGNED_BYTE, "u16": _SHORT})
    | _WIDE,
    {"b8": _BYTE, "b16": _SHORT, "b8_d16_hi": _HIGH_BYTE, "b16_d16_hi": _HIGH_SHORT} | _WIDE,
)
for _size in (4, 8):
    for _infix, _unit in (("2", 1), ("2st64", 64)):
        _pair = partial(addressing.lds_pair, unit=_unit)
        _define_load(f"ds_read{_infix}_b{8 * _size}", _pair, Element(_size))
        _define_store(f"ds_write{_infix}_b{8 * _size}", partial(_pair, writes=True), Element(_size))


@instruction("buffer_store_lds_dword", accuracy="unconfirmed: the guides do not give the addresses")
def store_from_lds(m: Machine) -> None:
    """Mirrors a load to LDS: lane n's dword at M0 + offset + 4n goes where the descriptor puts that lane."""
    pieces = addressing.buffer(m, 4)
    store(pieces, load(addressing.lds_by_lane(m, 4)))


@instruction("s_memtime", "s_memrealtime", accuracy="unconfirmed: counts the wave's instructions, not time")
def read_clock(m: Machine) -> None:
    m.write("dst", m.clock())


@instruction(
    *(f"s_dcache_{action}" for action in ("inv", "wb", "inv_vol", "wb_vol", "discard", "discard_x2")),
    *(f"buffer_{action}" for action in ("inv", "invl2", "wbl2", "wbinvl1", "wbinvl1_vol")),
    "s_atc_probe",
    "s_atc_probe_buffer",
    "ds_nop",
)
def cache_operation(m: Machine) -> None:
    """Memory is always coherent here, so there is nothing to do."""
