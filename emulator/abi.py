"""What the runtime and the hardware set up before a kernel's first instruction."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from cdna_emu.engine.address_space import DISPATCH, HOST_SERVICES, IMAGE_ADDRESS, KERNARG, SCRATCH, region_address
from cdna_emu.engine.state import Array
from cdna_emu.geometry import Geometry, Triple
from cdna_emu.isa.descriptor import FIELDS
from cdna_emu.isa.errors import Error
from cdna_emu.isa.instruction import EXEC, FLAT_SCRATCH, SCC
from cdna_emu.isa.program import KernelInfo
from cdna_emu.isa.semantics.machine import PRIVATE_APERTURE, SHARED_APERTURE
from cdna_emu.isa.targets import LANES, Target

DYNAMIC_STACK_BYTES = 16 << 10  # for each lane, where the compiler could not bound the stack
LARGEST_SCRATCH = 256 << 10  # for each lane
_SEGMENT_PADDING = 64  # compilers round their last load of arguments up
_HIDDEN_BYTES = 256
_QUEUE_AT = 64  # after the dispatch packet
# Where the hidden arguments lie if no metadata says: kind, offset and size.
_HIDDEN = [
    (f"hidden_{kind}_{axis}", start + index * size, size)
    for kind, start, size in (("block_count", 0, 4), ("group_size", 12, 2))
    for index, axis in enumerate("xyz")
] + [("hidden_grid_dims", 64, 2), ("hidden_dynamic_lds_size", 120, 4)]
_HOST_SERVICES = ("hidden_hostcall_buffer", "hidden_printf_buffer", "hidden_heap_v1", "hidden_multigrid_sync_arg")
_MODE_FIELDS = {
    "float_round_mode_32": 0,
    "float_round_mode_16_64": 2,
    "float_denorm_mode_32": 4,
    "float_denorm_mode_16_64": 6,
    "dx10_clamp": 8,
    "ieee_mode": 9,
    "fp16_overflow": 23,
}
_BARE = {name: field.default for name, field in FIELDS.items()} | {
    "user_sgpr_kernarg_segment_ptr": 1,
    "user_sgpr_count": 2,
    "system_sgpr_workgroup_id_y": 1,
    "system_sgpr_workgroup_id_z": 1,
    "system_vgpr_workitem_id": 2,
    "float_denorm_mode_32": 3,
}


class Start(NamedTuple):
    """The registers that are set when a wave starts."""

    scalars: list[dict[int, int]]  # for each wave of a workgroup, by register number
    id_registers: list[int | None]  # that get the workgroup's x, y and z
    work_item_ids: Array  # [wave, register, lane]
    mode: int


def _settings(kernel: KernelInfo) -> Mapping[str, int]:
    return kernel.descriptor or _BARE


def allocated_lds(kernel: KernelInfo, target: Target, wanted: int) -> int:
    if wanted > target.lds_bytes:
        raise Error(f"the launch needs {wanted:,} bytes of LDS, but a workgroup of {target} has {target.lds_bytes:,}")
    return wanted + -wanted % target.lds_granule if wanted or kernel.descriptor else target.lds_bytes


def scratch_bytes(kernel: KernelInfo) -> int:
    """For each lane."""
    settings = _settings(kernel)
    size = settings["private_segment_fixed_size"] + DYNAMIC_STACK_BYTES * settings["uses_dynamic_stack"]
    if size > LARGEST_SCRATCH:
        raise Error(f"{kernel.name} asks for {size:,} bytes of scratch a lane; the most is {LARGEST_SCRATCH:,}")
    return size + -size % 16


def kernarg_segment(kernel: KernelInfo, explicit: bytearray, geometry: Geometry, dynamic_lds: int) -> bytes:
    """Adds the hidden arguments. Those for services that are not emulated, such as printf, point at nothing."""
    values = {
        "hidden_grid_dims": geometry.dimensions,
        "hidden_dynamic_lds_size": dynamic_lds,
        "hidden_queue_ptr": region_address(DISPATCH) + _QUEUE_AT,
        "hidden_shared_base": SHARED_APERTURE >> 32,
        "hidden_private_base": PRIVATE_APERTURE >> 32,
    }
    values |= dict.fromkeys(_HOST_SERVICES, region_address(HOST_SERVICES))
    for axis, groups, items in zip("xyz", geometry.grid, geometry.block, strict=True):
        values |= {f"hidden_block_count_{axis}": groups, f"hidden_group_size_{axis}": items}
    start = len(explicit) + -len(explicit) % 8
    hidden = [(each.kind, each.offset, each.size) for each in kernel.arguments or () if each.kind.startswith("hidden")]
    has_room = _settings(kernel)["kernarg_size"] == start + _HIDDEN_BYTES
    if kernel.arguments is None and (has_room or kernel.has_lost_descriptor):
        hidden = [(kind, start + offset, size) for kind, offset, size in _HIDDEN]
    segment = explicit + bytes(start - len(explicit) + _HIDDEN_BYTES * bool(hidden))
    for kind, offset, size in hidden:
        if 0 <= offset < offset + size <= len(segment):
            segment[offset : offset + size] = (values.get(kind, 0) % (1 << 8 * size)).to_bytes(size, "little")
    return bytes(segment + bytes(-len(segment) % _SEGMENT_PADDING))


def dispatch_packet(kernel: KernelInfo, geometry: Geometry, lds_bytes: int) -> bytes:
    """An hsa_kernel_dispatch_packet_t, and after it the queue, of which compilers read only the apertures."""
    sizes = (*geometry.block, *geometry.work_items, scratch_bytes(kernel), lds_bytes)
    packet = struct.pack("<5H2x5I2Q", 2, geometry.dimensions, *sizes, IMAGE_ADDRESS, region_address(KERNARG))
    queue = struct.pack("<64x2I", SHARED_APERTURE >> 32, PRIVATE_APERTURE >> 32)
    return packet.ljust(_QUEUE_AT, b"\0") + queue


def _pair(address: int) -> list[int]:
    return [address & 0xFFFFFFFF, address >> 32]


def _user_sgprs(kernel: KernelInfo, segment: bytes) -> list[int]:
    settings, scratch = _settings(kernel), _pair(region_address(SCRATCH))
    items = {
        # Swizzled, with the lane added to the index, and an index stride of 64.
        "private_segment_buffer": [scratch[0], scratch[1] | 1 << 31, 0xFFFFFFFF, 1 << 23 | 3 << 21],
        "dispatch_ptr": _pair(region_address(DISPATCH)),
        "queue_ptr": _pair(region_address(DISPATCH) + _QUEUE_AT),
        "kernarg_segment_ptr": _pair(region_address(KERNARG)),
        "dispatch_id": [0, 0],
        "flat_scratch_init": scratch,
        "private_segment_size": [scratch_bytes(kernel)],
    }
    first, count = (settings[f"user_sgpr_kernarg_preload_{part}"] for part in ("offset", "length"))
    preloaded = struct.unpack_from(f"<{count}I", segment.ljust(4 * (first + count), b"\0"), 4 * first)
    return [word for name, words in items.items() if settings[f"user_sgpr_{name}"] for word in words] + [*preloaded]


@lru_cache(maxsize=64)
def _work_item_ids(block: Triple, axes: int, packed: bool) -> Array:
    items = np.arange(prod(block) + -prod(block) % LANES, dtype=np.uint32).reshape(-1, LANES)
    ids = np.stack([items % block[0], items // block[0] % block[1], items // (block[0] * block[1])][:axes], axis=1)
    return (ids << np.array([0, 10, 20], np.uint32)[:axes, None]).sum(axis=1, keepdims=True) if packed else ids


def wave_start(kernel: KernelInfo, target: Target, geometry: Geometry, segment: bytes) -> Start:
    settings = _settings(kernel)
    common = dict(enumerate(_user_sgprs(kernel, segment)[:FLAT_SCRATCH])) | {SCC: 0, SCC + 1: 0}
    free = iter(range(settings["user_sgpr_count"], FLAT_SCRATCH))
    id_registers = [next(free) if settings[f"system_sgpr_workgroup_id_{axis}"] else None for axis in "xyz"]
    info = next(free) if settings["system_sgpr_workgroup_info"] else None
    if settings["system_sgpr_private_segment_wavefront_offset"]:
        common[next(free)] = 0  # each wave sees its own scratch at the same address
    elif settings["enable_private_segment"]:
        common |= dict(enumerate(_pair(region_address(SCRATCH)), FLAT_SCRATCH))
    scalars = []
    for wave in range(geometry.waves):
        lanes = min(prod(geometry.block) - wave * LANES, LANES)
        scalars.append(common | dict(enumerate(_pair((1 << lanes) - 1), EXEC)))
        if info is not None:
            scalars[-1][info] = geometry.waves | (wave == 0) << 31
    ids = _work_item_ids(geometry.block, min(settings["system_vgpr_workitem_id"] + 1, 3), target.generation > 1)
    return Start(scalars, id_registers, ids, sum(settings[name] << bit for name, bit in _MODE_FIELDS.items()))
