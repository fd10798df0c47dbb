"""Hardware registers, MODE, and register indexing."""

from itertools import product

import numpy as np
import pytest
from opcode_cases import every_target, wherever_it_exists
from scalar_harness import START, check, low_half, run
from snippets import marked, sites
from snippets import run as run_snippet

DEFAULT_MODE = 0x3F0
MODE_FIELDS = [(0, 2), (2, 2), (0, 4), (4, 4), (3, 6), (9, 1), (12, 7), (23, 1), (29, 3)]  # low bit and width
M0_STATES = [{"m0": m0, "a": a} for m0, a in product([0, 2**32 - 1, 0x12345678], [0, 0xFF, 0xABCD_EF93])]
INDEXED = ("SRC0", "SRC1", "SRC2", "DST")
LANE = np.arange(64)


def replaced(word, low, width, value):
    return word - (word >> low) % 2**width * 2**low + value % 2**width * 2**low


def vector_result(body, target):
    """The lanes of v2 afterwards."""
    out, _ = run_snippet(f"{body}\nglobal_store_dword v1, v2, s[8:9]", target=target, checks="none")
    return out[:64]


@wherever_it_exists("s_setreg_b32", "s_setreg_imm32_b32", "s_getreg_b32")
def test_fields_of_mode(name, target):
    for (low, width), value in product(MODE_FIELDS, [2**32 - 1, 0xA4]):
        field = f"hwreg(HW_REG_MODE, {low}, {width})"
        text = f"""{f"{name} {field}, {value}" if "imm32" in name else f"s_setreg_b32 {field}, s20"}
            s_getreg_b32 s24, hwreg(HW_REG_MODE)
            s_getreg_b32 s25, {field}"""
        wanted = value % 2**width << 32 | replaced(DEFAULT_MODE, low, width, value)
        assert run(text, target, {"a": value})[0]["d"] == wanted


@every_target
def test_each_wave_computes_under_the_mode_that_it_set(target):
    """1 + 2^-24 and its negative are ties, so each rounding mode shows in one of them."""
    text = """s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s20
        v_mov_b32 v1, 0x33800000
        v_add_f32 v2, 1.0, v1
        v_sub_f32 v3, -1.0, v1
        v_readfirstlane_b32 s24, v2
        v_readfirstlane_b32 s25, v3"""
    found = [state["d"] for state in run(text, target, *({"a": rounding} for rounding in range(4)))]
    assert found == [0xBF800000_3F800000, 0xBF800000_3F800001, 0xBF800001_3F800000, 0xBF800000_3F800000]


@every_target
def test_status_has_the_condition_flags(target):
    states = [{"scc": scc, "exec": mask, "vcc": vcc} for scc, mask, vcc in product((0, 1), (0, 2**40), (0, 2**40))]

    def change(state):
        return {"d": low_half(state["d"], state["scc"] + 512 * (not state["exec"]) + 1024 * (not state["vcc"]))}

    check("s_getreg_b32 s24, hwreg(HW_REG_STATUS, 0, 11)", target, states, change)


@every_target
def test_lds_alloc_counts_in_64_dwords(target):
    (found,) = run("s_getreg_b32 s24, hwreg(HW_REG_LDS_ALLOC, 12, 10)", target, {"d": 0}, lds_bytes=2500)
    assert found["d"] == 2560 // 256


@every_target
def test_the_apertures_agree_with_their_register(target):
    text = """s_mov_b64 s[20:21], src_shared_base
        s_mov_b64 s[22:23], src_private_base
        s_getreg_b32 s24, hwreg(15)"""
    (found,) = run(text, target, {"d": 0})
    assert (found["a"], found["b"]) == (found["d"] >> 16 << 48, found["d"] % 65536 << 48)
    assert 0 != found["a"] != found["b"] != 0


@every_target
def test_the_waves_of_a_workgroup_have_different_hardware_ids(target):
    body = "s_getreg_b32 s4, hwreg(HW_REG_HW_ID)\nv_mov_b32 v2, s4\nglobal_store_dword v1, v2, s[8:9]"
    ids = run_snippet(body, block=1024, target=target)[0][::64]
    assert (len(set(ids & 63)), len(set(ids >> 8))) == (16, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s_getreg_b32 s4, hwreg(HW_REG_TRAPSTS)", "hardware register 3 is not emulated"),
        ("s_setreg_b32 hwreg(HW_REG_STATUS), s8", "only MODE can be written"),
        ("s_sendmsg sendmsg(MSG_GET_DOORBELL)", "message 10 is not emulated"),
        ("s_cbranch_join s10", "stack of forked branches"),
    ],
)
def test_state_that_is_not_emulated_stops_the_kernel(line, message):
    _, findings = run_snippet(f"{line} ;!")
    assert sites(findings) == [("instruction", *marked(f"{line} ;!"))]
    assert message in findings[0].message


@wherever_it_exists("s_setvskip")
def test_vskip_skips_vector_instructions_only(name, target):
    text = f"""v_mov_b32 v1, 1
        v_mov_b32 v2, 0
        ds_write_b32 v2, v2
        {name} s20, s22
        v_mov_b32 v1, 2
        ds_write_b32 v2, v1
        s_getreg_b32 s34, hwreg(HW_REG_MODE, 28, 1)
        {name} 0, 0
        ds_read_b32 v2, v2
        s_waitcnt 0
        v_readfirstlane_b32 s24, v1
        v_readfirstlane_b32 s25, v2"""
    states = [{"a": a, "b": b} for a, b in product([1, 2**31, 2**32 - 2], [0, 31, 32, 63])]
    check(text, target, states, lambda s: {"d": 1, "spare": 1} if s["a"] >> s["b"] % 32 & 1 else {"d": 2 << 32 | 2})


@wherever_it_exists("s_movrels_b32", "s_movrels_b64", "s_movreld_b32", "s_movreld_b64")
def test_relative_moves(name, target):
    """M0 picks among s20 to s25, and the other operand is s34 or its pair."""
    dwords = int(name[-2:]) // 32
    indexed, fixed = (f"s[{first}:{first + dwords - 1}]" for first in (20, 34))
    values = {"a": 0xA1A1A1A1_A0A0A0A0, "b": 0xB1B1B1B1_B0B0B0B0, "d": START["d"], "spare": 0x51515151_50505050}

    def change(state):
        file = np.array(list(values.values()), np.uint64).view(np.uint32)
        source, destination = (state["m0"], 6) if "rels" in name else (6, state["m0"])
        file[destination : destination + dwords] = file[source : source + dwords]
        return dict(zip(values, file.view(np.uint64).tolist(), strict=True))

    text = f"{name} {fixed}, {indexed}" if "rels" in name else f"{name} {indexed}, {fixed}"
    check(text, target, [values | {"m0": m0} for m0 in range(0, 6, dwords)], change)


@wherever_it_exists("s_set_gpr_idx_on", "s_set_gpr_idx_idx", "s_set_gpr_idx_mode", "s_set_gpr_idx_off")
def test_the_index_lives_in_m0_and_the_switch_in_mode(name, target):
    action = name.rpartition("_")[2]
    operands = {"on": "s20, gpr_idx(SRC1,DST)", "idx": "s20", "mode": "gpr_idx(SRC1,DST)", "off": ""}[action]
    switch = "hwreg(HW_REG_MODE, 27, 1)"

    def change(state):
        m0 = replaced(state["m0"], 0, 8, state["a"]) if action in ("on", "idx") else state["m0"]
        m0 = replaced(m0, 12, 4, 0b1010) if action in ("on", "mode") else m0
        return {"m0": m0, "d": low_half(state["d"], {"on": 1, "off": 0}.get(action, state["b"]))}

    text = f"s_setreg_b32 {switch}, s22\n{name} {operands}\ns_getreg_b32 s24, {switch}"
    check(text, target, [state | {"b": on} for state in M0_STATES for on in (0, 1)], change)


@every_target
@pytest.mark.parametrize("enabled", ["", *INDEXED, "SRC0,SRC2", ",".join(INDEXED)])
def test_indexing_moves_the_chosen_operands(target, enabled):
    """Register n starts as n + lane. The result is folded into v2 with a weight that shows where it went."""
    body = "\n".join(f"v_add_u32 v{n}, {n}, v0" for n in range(10, 24))
    body += f"""
        s_mov_b32 exec_hi, 0
        s_set_gpr_idx_on 3, gpr_idx({enabled})
        v_mad_u32_u24 v20, v10, v12, v14
        s_set_gpr_idx_off
        s_mov_b64 exec, -1
        v_lshl_add_u32 v2, v23, 16, v20"""
    a, b, c, d = (first + 3 * (role in enabled) for first, role in zip((10, 12, 14, 20), INDEXED, strict=True))
    file = {n: n + LANE for n in range(10, 24)}
    file[d] = np.where(LANE < 32, file[a] * file[b] + file[c], file[d])
    assert vector_result(body, target).tolist() == (file[23] * 65536 + file[20]).tolist()


@every_target
@pytest.mark.parametrize(
    ("enabled", "text", "wanted"),
    [
        ("SRC0", "s_mov_b32 s4, 7\ns_mov_b32 s5, 8\nv_mov_b32 v2, s4", 7 + 0 * LANE),
        ("SRC0", "v_readlane_b32 s4, v3, 5\nv_mov_b32 v2, s4", 45 + 0 * LANE),
        ("SRC0", "v_lshlrev_b32 v2, 1, v3", 2 * (30 + LANE)),
        ("SRC1", "v_lshlrev_b32 v2, 1, v3", 2 * (40 + LANE)),
        ("SRC0,SRC1,DST", "ds_write_b32 v1, v3\nds_read_b32 v2, v1\ns_waitcnt 0", 30 + LANE),
    ],
    ids=["scalar source", "readlane", "reversed src0", "reversed src1", "memory"],
)
def test_what_indexing_reaches(target, enabled, text, wanted):
    body = f"v_add_u32 v3, 30, v0\nv_add_u32 v4, 40, v0\ns_set_gpr_idx_on 1, gpr_idx({enabled})\n{text}"
    assert vector_result(body + "\ns_set_gpr_idx_off", target).tolist() == wanted.tolist()
