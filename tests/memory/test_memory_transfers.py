"""Every untyped load and store against the model: in rows, scattered, misaligned, colliding, and past the end."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from memory_accesses import SOME_LANES, Load, Store, ToLds, check_access
from memory_routes import Buffer, Flat, Global, LdsByLane, Scratch, routes_of, set_descriptor
from memory_wave import EVERY_LANE, Wave, check
from opcode_cases import every_target, wherever_it_exists
from snippets import run

from cdna_emu.isa.targets import TARGETS

NARROW = {"ubyte": Load(1), "sbyte": Load(1, True), "ushort": Load(2), "sshort": Load(2, True)}
DWORDS = {"dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16, "dwordx8": 32, "dwordx16": 64}
HALVES = {"_d16": 0, "_d16_hi": 1}
ACCESSES = {}  # by mnemonic, with the prefix that names its routes

for prefix in ("buffer", "global", "flat", "scratch"):
    listed = {f"load_{name}": load for name, load in NARROW.items()}
    for suffix, half in HALVES.items():
        for name, plain in (("ubyte", "ubyte"), ("sbyte", "sbyte"), ("short", "ushort")):
            listed[f"load_{name}{suffix}"] = replace(NARROW[plain], half=half)
    for name, size in (("byte", 1), ("short", 2)):
        listed |= {f"store_{name}": Store(size), f"store_{name}_d16_hi": Store(size, half=1)}
    for name, size in list(DWORDS.items())[:4]:
        listed |= {f"load_{name}": Load(size), f"store_{name}": Store(size)}
    ACCESSES |= {f"{prefix}_{name}": (prefix, access) for name, access in listed.items()}

for prefix in ("s", "s_buffer", "s_scratch"):
    for name, size in DWORDS.items():
        if size in (4, 8, 16):
            ACCESSES[f"{prefix}_store_{name}"] = prefix, Store(size)
        if size in (4, 8, 16) or (size > 16 and prefix != "s_scratch"):
            ACCESSES[f"{prefix}_load_{name}"] = prefix, Load(size)

for name, load in zip(("u8", "i8", "u16", "i16"), NARROW.values(), strict=True):
    ACCESSES[f"ds_read_{name}"] = "ds", load
    if name != "i16":
        ACCESSES |= {f"ds_read_{name}{suffix}": ("ds", replace(load, half=half)) for suffix, half in HALVES.items()}
for size in (1, 2, 4, 8, 12, 16):
    ACCESSES[f"ds_write_b{8 * size}"] = "ds", Store(size)
    ACCESSES |= {f"ds_read_b{8 * size}": ("ds", Load(size))} if size > 2 else {}
    ACCESSES |= {f"ds_write_b{8 * size}_d16_hi": ("ds", Store(size, half=1))} if size <= 2 else {}

TO_LDS = NARROW | {name: Load(DWORDS[name]) for name in ("dword", "dwordx3", "dwordx4")}
CACHE_OPERANDS = {
    **dict.fromkeys(("s_dcache_inv", "s_dcache_wb", "s_dcache_inv_vol", "s_dcache_wb_vol", "ds_nop"), ""),
    **dict.fromkeys(("buffer_inv", "buffer_invl2", "buffer_wbl2", "buffer_wbinvl1", "buffer_wbinvl1_vol"), ""),
    **dict.fromkeys(("s_dcache_discard", "s_dcache_discard_x2"), "s[16:17], 64"),
    "s_atc_probe": "7, s[16:17], 0",
    "s_atc_probe_buffer": "7, s[16:19], 0",
}


@wherever_it_exists(*ACCESSES)
def test_opcode(name, target):
    """Wide accesses take every route. The others take one, which differs from opcode to opcode."""
    prefix, access = ACCESSES[name]
    routes = routes_of(prefix, target)
    for route in routes if name.endswith(("_dwordx3", "_b96")) else [Random(name).choice(routes[:2])]:
        check_access(name, target, access, route)


@pytest.mark.parametrize("target", ["gfx90a:sramecc-", "gfx942:sramecc-"])
@pytest.mark.parametrize("name", ["global_load_sbyte_d16", "buffer_load_short_d16_hi", "ds_read_u8_d16_hi"])
def test_without_ecc_a_half_load_keeps_the_other_half(name, target):
    prefix, load = ACCESSES[name]
    check_access(name, target, replace(load, keeps_other_half=True), routes_of(prefix, target)[0])


@wherever_it_exists("ds_read_addtid_b32", "ds_write_addtid_b32")
def test_lds_by_lane(name, target):
    check_access(name, target, Load(4) if "read" in name else Store(4), LdsByLane())


def _route_to_lds(name, target):
    routes = {"global": Global(True, 40), "scratch": Scratch(offset=-24), "buffer": Buffer(target)}
    return routes[name.partition("_")[0]]


@wherever_it_exists(
    *(f"global_load_lds_{name}" for name in TO_LDS), *(f"scratch_load_lds_{n}" for n in [*NARROW, "dword"])
)
def test_load_to_lds(name, target):
    check_access(name, target, ToLds(TO_LDS[name.rpartition("_")[2]]), _route_to_lds(name, target))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        (f"{prefix}_load_{name}", target)
        for target in TARGETS
        for prefix in (["buffer", "global", "scratch"] if target < "gfx942" else ["buffer"])
        for name in (TO_LDS if target == "gfx950" else [*NARROW, "dword"])
    ],
)
def test_load_with_the_lds_flag(name, target):
    check_access(name, target, ToLds(TO_LDS[name.rpartition("_")[2]]), _route_to_lds(name, target))


@pytest.mark.parametrize("load", ["global_load_lds_dword v1, s[8:9]", "buffer_load_dword v1, s[8:11], 0 offen lds"])
def test_gfx950_loads_to_lds_beyond_64_kib(load):
    body = f"""s_mov_b32 m0, 0x27000
        s_nop 0
        {load}
        s_waitcnt vmcnt(0)
        v_add_u32 v2, 0x27000, v1
        ds_read_b32 v2, v2
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v2, s[8:9] offset:256"""
    out, findings = run(body, target="gfx950")
    assert (out[64:128].tolist(), findings) == (list(range(64)), [])


@wherever_it_exists("buffer_store_lds_dword")
def test_store_from_lds_mirrors_a_load_to_lds(name, target):
    wave = Wave(0, Random(0))
    wave.exec, wave.m0 = SOME_LANES, 512
    set_descriptor(wave, wave.buffers[0], 0, stride=8, add_tid=1, data_format=0)

    def effect(wave):
        for lane in wave.lanes():
            value = wave.read([wave.in_lds(512 + 12 + 4 * lane + byte) for byte in range(4)])
            wave.write([wave.in_memory(wave.buffers[0] + 32 + 12 + 8 * lane + byte) for byte in range(4)], value)

    check(f"{name} s[16:19], 32 offset:12 lds", target, [wave], effect)


@every_target
def test_flat_and_scratch_reach_the_same_private_bytes_from_every_lane(target):
    situations = [("scattered", EVERY_LANE, aligned, True) for aligned in (True, False, False)]
    for name in ("flat_load_dwordx4", "flat_store_dwordx4", "flat_store_short"):
        check_access(name, target, ACCESSES[name][1], Flat(offset=0), situations)


@pytest.mark.parametrize("target", ["gfx908", "gfx90a"])
@pytest.mark.parametrize(
    "name", ["buffer_load_dword", "buffer_store_dword", "buffer_load_sshort", "buffer_store_short"]
)
def test_the_private_descriptor_reaches_scratch_at_any_alignment(name, target):
    """LLVM emits these for a packed struct on the stack."""

    class Private(Scratch):
        def line(self, name, result, data, flags=""):
            return f"{name} {(data or [result])[0]}, v8, s[48:51], 0 offen"

    check_access(name, target, ACCESSES[name][1], Private(offset=0))


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx950"])
def test_data_can_be_in_accumulation_registers(target):
    body = """v_lshlrev_b32 v2, 3, v0
        global_load_dwordx2 a[2:3], v2, s[8:9]
        s_waitcnt vmcnt(0)
        ds_write_b64 v2, a[2:3]
        ds_read2_b32 a[4:5], v2 offset0:1
        s_waitcnt lgkmcnt(0)
        buffer_store_dwordx2 a[4:5], v2, s[8:11], 0 offen"""
    out, findings = run(body, target=target)
    assert (out[:128].tolist(), findings) == ((np.arange(128) ^ 1).tolist(), [])


@every_target
def test_a_load_may_overwrite_its_own_address(target):
    body = """v_lshlrev_b32 v2, 4, v0
        s_mov_b32 s10, 1000
        buffer_load_dwordx4 v[2:5], v2, s[8:11], 0 offen
        s_waitcnt vmcnt(0)
        v_lshlrev_b32 v1, 4, v0
        global_store_dwordx4 v1, v[2:5], s[8:9]"""
    assert run(body, target=target)[0][:256].tolist() == [*range(250), *[0] * 6]


@wherever_it_exists(*CACHE_OPERANDS)
def test_a_cache_operation_changes_nothing(name, target):
    wave = Wave(0, Random(0))
    set_descriptor(wave, wave.buffers[0], 256)
    assert not check(f"{name} {CACHE_OPERANDS[name]}", target, [wave], lambda wave: None)


@wherever_it_exists("s_memtime", "s_memrealtime")
def test_the_clock_goes_forward(name, target):
    body = f"""{name} s[12:13]
        s_nop 0
        {name} s[14:15]
        s_waitcnt lgkmcnt(0)
        s_store_dwordx4 s[12:15], s[8:9], 0"""
    earlier, later = run(body, target=target)[0].view(np.uint64)[:2].tolist()
    assert earlier < later < earlier + 1000
