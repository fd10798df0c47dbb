"""The 64-byte kernel descriptor. One table packs and unpacks it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from cdna_emu.isa.errors import Error, did_you_mean
from cdna_emu.isa.targets import TARGETS, Target

SIZE = 64
ADDRESSABLE_SGPRS = 102
MOST_RESERVED_SGPRS = 6
_MOST_USER_SGPRS = 16
_ENTRY = slice(16, 24)
_RSRC3, _RSRC1, _RSRC2, _PROPERTIES, _PRELOAD = (8 * byte for byte in (44, 48, 52, 56, 58))

_ALL = range(1, 5)
_UNIFIED_VGPRS = range(2, 5)
_SCRATCH_BY_SGPRS = range(1, 3)
_ARCHITECTED_SCRATCH = range(3, 5)


class Field(NamedTuple):
    bit: int
    width: int  # 0 for a directive that only changes the count of SGPRs
    default: int = 0
    generations: range = _ALL  # that have the directive
    user_sgprs: int = 0  # that each unit of the value takes


FIELDS = {
    "group_segment_fixed_size": Field(0, 32),
    "private_segment_fixed_size": Field(32, 32),
    "kernarg_size": Field(64, 32),
    "user_sgpr_count": Field(_RSRC2 + 1, 5),
    "user_sgpr_private_segment_buffer": Field(_PROPERTIES, 1, generations=_SCRATCH_BY_SGPRS, user_sgprs=4),
    "user_sgpr_dispatch_ptr": Field(_PROPERTIES + 1, 1, user_sgprs=2),
    "user_sgpr_queue_ptr": Field(_PROPERTIES + 2, 1, user_sgprs=2),
    "user_sgpr_kernarg_segment_ptr": Field(_PROPERTIES + 3, 1, user_sgprs=2),
    "user_sgpr_dispatch_id": Field(_PROPERTIES + 4, 1, user_sgprs=2),
    "user_sgpr_flat_scratch_init": Field(_PROPERTIES + 5, 1, generations=_SCRATCH_BY_SGPRS, user_sgprs=2),
    "user_sgpr_private_segment_size": Field(_PROPERTIES + 6, 1, user_sgprs=1),
    "user_sgpr_kernarg_preload_length": Field(_PRELOAD, 7, generations=_UNIFIED_VGPRS, user_sgprs=1),
    "user_sgpr_kernarg_preload_offset": Field(_PRELOAD + 7, 9, generations=_UNIFIED_VGPRS),
    "uses_dynamic_stack": Field(_PROPERTIES + 11, 1),
    "enable_private_segment": Field(_RSRC2, 1, generations=_ARCHITECTED_SCRATCH),
    "system_sgpr_private_segment_wavefront_offset": Field(_RSRC2, 1, generations=_SCRATCH_BY_SGPRS),
    "system_sgpr_workgroup_id_x": Field(_RSRC2 + 7, 1, default=1),
    "system_sgpr_workgroup_id_y": Field(_RSRC2 + 8, 1),
    "system_sgpr_workgroup_id_z": Field(_RSRC2 + 9, 1),
    "system_sgpr_workgroup_info": Field(_RSRC2 + 10, 1),
    "system_vgpr_workitem_id": Field(_RSRC2 + 11, 2),
    "next_free_vgpr": Field(_RSRC1, 6),
    "next_free_sgpr": Field(_RSRC1 + 6, 4),
    "accum_offset": Field(_RSRC3, 6, generations=_UNIFIED_VGPRS),
    "reserve_vcc": Field(0, 0, default=1),
    "reserve_flat_scratch": Field(0, 0, default=1, generations=_SCRATCH_BY_SGPRS),
    "reserve_xnack_mask": Field(0, 0, default=1),
    "float_round_mode_32": Field(_RSRC1 + 12, 2),
    "float_round_mode_16_64": Field(_RSRC1 + 14, 2),
    "float_denorm_mode_32": Field(_RSRC1 + 16, 2),
    "float_denorm_mode_16_64": Field(_RSRC1 + 18, 2, default=3),
    "dx10_clamp": Field(_RSRC1 + 21, 1, default=1),
    "ieee_mode": Field(_RSRC1 + 23, 1, default=1),
    "fp16_overflow": Field(_RSRC1 + 26, 1),
    "tg_split": Field(_RSRC3 + 16, 1, generations=_UNIFIED_VGPRS),
    "exception_fp_ieee_invalid_op": Field(_RSRC2 + 24, 1),
    "exception_fp_denorm_src": Field(_RSRC2 + 25, 1),
    "exception_fp_ieee_div_zero": Field(_RSRC2 + 26, 1),
    "exception_fp_ieee_overflow": Field(_RSRC2 + 27, 1),
    "exception_fp_ieee_underflow": Field(_RSRC2 + 28, 1),
    "exception_fp_ieee_inexact": Field(_RSRC2 + 29, 1),
    "exception_int_div_zero": Field(_RSRC2 + 30, 1),
}


class FieldError(Error):
    """A directive that is missing, or whose value the descriptor cannot hold."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f".amdhsa_{field} {cause}")
        self.field = field


def _granules(target: Target) -> dict[str, int]:
    """The fields that hold a count of blocks less one, and the size of their blocks."""
    return {"next_free_vgpr": 8 if target.generation in _UNIFIED_VGPRS else 4, "next_free_sgpr": 8, "accum_offset": 4}


def fields_of(target: Target) -> dict[str, Field]:
    return {name: field for name, field in FIELDS.items() if target.generation in field.generations}


def reserved_sgprs(target: Target, vcc: int, flat_scratch: int, xnack_mask: int) -> int:
    """How many SGPRs the allocation needs above the numbered ones."""
    if flat_scratch or target.generation in _ARCHITECTED_SCRATCH:
        return MOST_RESERVED_SGPRS
    return 4 if xnack_mask else 2 if vcc else 0


def total_vgprs(target: Target, agprs: int, vgprs: int) -> int:
    return (vgprs + 3) // 4 * 4 + agprs if agprs and target.generation in _UNIFIED_VGPRS else max(agprs, vgprs)


def check_name(name: str, target: Target) -> None:
    if name == "wavefront_size32":
        raise FieldError(name, "is for RDNA; a CDNA wave has 64 lanes")
    if name not in FIELDS:
        hint = did_you_mean(f".amdhsa_{name}", (f".amdhsa_{known}" for known in fields_of(target)))
        raise FieldError(name, f"is not a field of the kernel descriptor{hint}")
    if target.generation not in FIELDS[name].generations:
        others = ", ".join(other.name for other in TARGETS.values() if other.generation in FIELDS[name].generations)
        raise FieldError(name, f"does not exist on {target}, only on {others}")


def _check_ranges(given: Mapping[str, int], target: Target) -> None:
    granules = _granules(target)
    highest = {"next_free_sgpr": ADDRESSABLE_SGPRS, "user_sgpr_count": _MOST_USER_SGPRS}
    for name, field in fields_of(target).items():
        if name in granules and name not in given:
            raise FieldError(name, f"is required on {target}")
        limit = highest.get(name, granules[name] << field.width if name in granules else (1 << (field.width or 1)) - 1)
        if not 0 <= given.get(name, 0) <= limit:
            raise FieldError(name, f"is {given[name]}, but must be from 0 to {limit}")
    if (offset := given.get("accum_offset")) is not None:
        if offset == 0 or offset % 4:
            raise FieldError("accum_offset", f"is {offset}, but must be a multiple of 4 from 4 to 256")
        if offset > max(1, given["next_free_vgpr"]) + 3:
            raise FieldError("accum_offset", f"is {offset}, past the {given['next_free_vgpr']} VGPRs of the kernel")


def _user_sgpr_count(given: Mapping[str, int]) -> int:
    needed = sum(FIELDS[name].user_sgprs * value for name, value in given.items())
    if needed > _MOST_USER_SGPRS:
        raise FieldError("user_sgpr_count", f"would be {needed}, but at most {_MOST_USER_SGPRS} SGPRs can be set up")
    if given.get("user_sgpr_count", needed) < needed:
        raise FieldError("user_sgpr_count", f"is {given['user_sgpr_count']}, but the enabled items take {needed}")
    return given.get("user_sgpr_count", needed)


def pack(given: Mapping[str, int], entry_offset: int, target: Target) -> bytes:
    """The descriptor for the values of some `.amdhsa_` directives; the others take LLVM's defaults."""
    _check_ranges(given, target)
    values = {name: given.get(name, field.default) for name, field in FIELDS.items()}
    values["user_sgpr_count"] = _user_sgpr_count(given)
    values["next_free_sgpr"] += reserved_sgprs(
        target, values["reserve_vcc"], values["reserve_flat_scratch"], values["reserve_xnack_mask"]
    )
    for name, granule in _granules(target).items():
        values[name] = max(values[name] - 1, 0) // granule
    bits = sum(values[name] << field.bit for name, field in fields_of(target).items() if field.width)
    data = bytearray(bits.to_bytes(SIZE, "little"))
    data[_ENTRY] = entry_offset.to_bytes(8, "little", signed=True)
    return bytes(data)


def unpack(data: bytes, target: Target) -> tuple[dict[str, int], int]:
    """Every field, and the distance from the descriptor to the kernel's entry.

    Register counts are those of the allocation. A field that the target lacks is 0, and so are the `reserve_` fields,
    which `next_free_sgpr` then covers. `enable_private_segment` tells on every target whether scratch is on.
    """
    bits = int.from_bytes(data, "little")
    granules = _granules(target)
    values = dict.fromkeys(FIELDS, 0)
    for name, field in fields_of(target).items():
        value = bits >> field.bit & (1 << field.width) - 1
        values[name] = (value + 1) * granules[name] if name in granules else value
    values["enable_private_segment"] |= values["system_sgpr_private_segment_wavefront_offset"]
    return values, int.from_bytes(data[_ENTRY], "little", signed=True)


def directives(values: Mapping[str, int], target: Target) -> dict[str, int]:
    """The directives that `pack` turns into a descriptor with these unpacked values."""
    given = {name: values[name] for name, field in fields_of(target).items() if field.width}
    given["next_free_sgpr"] = min(given["next_free_sgpr"] - MOST_RESERVED_SGPRS, ADDRESSABLE_SGPRS)
    return given
