"""The checks of bounds, ranges, types, scales and unset values."""

import ml_dtypes
import numpy as np
import pytest
from snippets import marked, run, sites


def test_lds_ends_at_the_rounded_allocation():
    body = """v_add_u32 v2, 1, v0
        ds_write_b32 v1, v2 offset:264 ;!
        ds_read_b32 v2, v1 offset:264 ;!
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v2, s[8:9]"""
    out, findings = run(body, grid=2, lds_bytes=100)
    assert sites(findings) == [("lds-bounds", line) for line in marked(body)]
    assert findings[0].count == 2
    assert "lanes 62-63 of wave 0 of workgroup 0 went past the 512 bytes" in findings[0].message
    assert out[:64].tolist() == [*range(1, 63), 0, 0]


def test_lanes_out_of_range_are_noted_only_on_request():
    body = "buffer_load_dword v2, v1, s[8:11], 0 offen offset:3852 ;!"
    assert run(body)[1] == []
    _, (finding,) = run(body, checks="all")
    assert (finding.kind, finding.severity, [finding.line]) == ("buffer-range", "note", marked(body))
    assert "lanes 61-63" in finding.message


def test_the_range_of_a_typed_access_is_noted_once():
    body = "tbuffer_load_format_x v2, v1, s[8:11], 0 format:[BUF_DATA_FORMAT_32] offen offset:3852"
    _, (finding,) = run(body, checks=["buffer-range"])
    assert ("lanes 61-63" in finding.message, finding.count) == (True, 1)


def test_a_range_that_depends_on_soffset_is_pointed_out():
    _, findings = run("s_movk_i32 s5, 3844\nbuffer_load_dword v2, v1, s[8:11], s5 offen", checks=["buffer-range"])
    assert any("lane 63" in finding.message and "soffset" in finding.message for finding in findings)


@pytest.mark.parametrize(
    ("target", "name", "repair"),
    [
        ("gfx942", "float8_e4m3fn", "float8_e4m3fnuz"),
        ("gfx950", "float8_e5m2fnuz", "float8_e5m2"),
        ("gfx942", "float8_e5m2fnuz", None),
        ("gfx950", "float8_e4m3fn", None),
    ],
)
def test_the_flavour_of_fp8(target, name, repair):
    buffer, body = np.zeros(64, getattr(ml_dtypes, name)), "v_cvt_f32_fp8 v2, v0 ;!"
    _, findings = run(body, buffer=buffer, target=target)
    assert [(finding.kind, [finding.line], finding.repair) for finding in findings] == (
        [("dtype", marked(body), f"convert it to {repair}")] if repair else []
    )
    assert run("", buffer=buffer, target=target)[1] == []


@pytest.mark.parametrize(
    ("scale", "selection", "data", "warns"),
    [(0, "", 1, True), (127, "", 1, False), (127, "op_sel:[0,1,0]", 1, True), (0, "", 0, False)],
)
def test_scales_that_are_all_zero(scale, selection, data, warns):
    body = "".join(f"v_mov_b32 v{number}, {data}\n" for number in range(8, 16))
    body += f"v_mov_b32 v2, 127\nv_mov_b32 v3, {scale}\ns_nop 1\n"
    body += f"v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[8:15], v[8:15], 0, v2, v3 {selection} op_sel_hi:[0,0,0] ;!"
    _, findings = run(body, target="gfx950")
    assert sites(findings) == [("scale", *marked(body))] * warns
    assert all("every scale of B" in finding.message for finding in findings)


def test_a_forgotten_accumulator_gives_nans():
    body = """v_mov_b64 v[2:3], 0
        s_nop 1
        v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]
        s_nop 7
        global_store_dword v1, a2, s[8:9]"""
    out, _ = run(body)
    assert np.isnan(out[:64].view(np.float32)).all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v_add_u32 v2, v7, v0\nglobal_store_dword v1, v2, s[8:9] ;!", "reaches memory; it comes from v7"),
        ("v_and_b32 v2, 4, v9\nglobal_load_dword v2, v2, s[8:9] ;!", "decides this address; it comes from v9"),
        ("s_cmp_lt_i32 s20, 0\ns_cbranch_scc1 done ;!\ns_nop 0\ndone:", "decides this branch; it comes from s20"),
        ("s_mov_b64 exec, vcc\nglobal_store_dword v1, v0, s[8:9] ;!", "which lanes take part; it comes from vcc_lo"),
        ("ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)\nglobal_store_dword v1, v2, s[8:9] ;!", "comes from LDS"),
        ("v_cmpx_ne_u32 vcc, 9, v0\nv_mov_b32 v2, 0\ns_mov_b64 exec, -1\nglobal_store_dword v1, v2, s[8:9] ;!", "v2"),
    ],
)
def test_unset_values_that_matter(body, message):
    assert run(body)[1] == []
    _, findings = run(body, checks="all")
    assert sites(findings) == [("uninitialized", *marked(body))]
    assert message in findings[0].message


def test_an_unset_pointer_is_reported_with_its_fault():
    body = "global_load_dword v2, v1, s[20:21] ;!"
    assert sites(run(body, checks="all")[1]) == [("memory", *marked(body)), ("uninitialized", *marked(body))]


def test_harmless_reads_are_no_finding_and_the_kernel_takes_effect_once():
    body = """v_lshl_or_b32 v2, v7, 16, v0
        v_and_b32 v2, 0xffff, v2
        s_mov_b64 vcc, 0
        v_cndmask_b32 v2, v2, v9, vcc
        ds_write_b32 v1, v9
        global_atomic_add v1, v2, s[8:9]"""
    out, findings = run(body, checks="all")
    assert findings == []
    np.testing.assert_array_equal(out[:64], 2 * np.arange(64))
