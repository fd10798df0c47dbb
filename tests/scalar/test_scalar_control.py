"""Branches, calls, forks, and the instructions that only wait or hint."""

from itertools import product

import numpy as np
import pytest
from opcode_cases import every_target, wherever_it_exists
from scalar_harness import check, low_half, run
from snippets import marked, sites
from snippets import run as run_snippet

MASKS = [0, 1, 2**32, 2**64 - 1]
TAKEN = {
    "s_branch": lambda state: True,
    "s_cbranch_scc0": lambda state: not state["scc"],
    "s_cbranch_scc1": lambda state: state["scc"],
    "s_cbranch_vccz": lambda state: not state["vcc"],
    "s_cbranch_vccnz": lambda state: state["vcc"],
    "s_cbranch_execz": lambda state: not state["exec"],
    "s_cbranch_execnz": lambda state: state["exec"],
}
STATES = [{"scc": scc, "vcc": vcc, "exec": mask} for scc, vcc, mask in product((0, 1), MASKS, MASKS)]
HINTS = {
    "s_nop": "15",
    "s_sleep": "127",
    "s_setprio": "3",
    "s_wakeup": "",
    "s_icache_inv": "",
    "s_sendmsg": "sendmsg(MSG_INTERRUPT)",
    "s_trap": "3",  # the debug trap, which does nothing without a debugger
}
CSP = "hwreg(HW_REG_MODE, 29, 3)"


def address_of(label, first):
    return f"""s_getpc_b64 s[{first}:{first + 1}]
        after_{label}: s_add_u32 s{first}, s{first}, {label} - after_{label}
        s_addc_u32 s{first + 1}, s{first + 1}, 0"""


@wherever_it_exists(*TAKEN)
@pytest.mark.parametrize(
    "text",
    [
        "s_mov_b64 s[24:25], 1\n{} taken\ns_mov_b64 s[24:25], 0\ntaken:",
        "s_branch test\ntaken: s_mov_b64 s[24:25], 1\ns_branch end\ntest: {} taken\ns_mov_b64 s[24:25], 0\nend:",
    ],
    ids=["forward", "backward"],
)
def test_branch(name, target, text):
    check(text.format(name), target, STATES, lambda state: {"d": int(bool(TAKEN[name](state)))})


@wherever_it_exists("s_getpc_b64")
def test_the_program_counter_points_at_the_next_instruction(name, target):
    (found,) = run(
        f"{name} s[20:21]\ns_mov_b32 s40, 0x12345678\ns_load_dword s24, s[20:21], 4\ns_waitcnt 0", target, {}
    )
    assert found["d"] % 2**32 == 0x12345678


@wherever_it_exists("s_call_b64", "s_swappc_b64", "s_setpc_b64")
@pytest.mark.parametrize("link", ["s[20:21]", "s[40:41]"])
def test_call_and_return(name, target, link):
    call = {
        "s_call_b64": f"s_call_b64 {link}, function",
        "s_swappc_b64": f"s_swappc_b64 {link}, s[40:41]",
        "s_setpc_b64": f"s_mov_b64 s[44:45], s[40:41]\ns_mov_b64 {link}, s[22:23]\ns_setpc_b64 s[44:45]",
    }[name]
    text = f"""{address_of("function", 40)}
        {address_of("back", 22)}
        {call}
        back: s_mul_i32 s24, s24, 10
        s_branch end
        function: s_add_u32 s24, s24, 3
        s_setpc_b64 {link}
        end: s_mov_b64 s[20:21], {link}"""
    for found in run(text, target, {"d": 1}, {"d": 1, "exec": 0}):
        assert (found["d"], found["a"]) == (40, found["b"])


@wherever_it_exists("s_cbranch_i_fork", "s_cbranch_g_fork", "s_cbranch_join")
def test_a_fork_runs_the_side_with_fewer_lanes_first(name, target):
    """Each side records its EXEC, and adds its digit to the order of events."""
    text = f"""s_mov_b64 s[42:43], s[20:21]
        s_mov_b64 s[20:21], 0
        {address_of("passed", 40)}
        s_getreg_b32 s44, {CSP}
        {"s_cbranch_g_fork s[42:43], s[40:41]" if "g_fork" in name else "s_cbranch_i_fork s[42:43], passed"}
        s_mov_b64 s[22:23], exec
        s_lshl4_add_u32 s24, s24, 0xF
        s_branch join
        passed: s_mov_b64 s[20:21], exec
        s_lshl4_add_u32 s24, s24, 0xA
        join: s_cbranch_join s44
        s_getreg_b32 s25, {CSP}"""
    masks = [2**64 - 1, 0, 1, 0xFFFFFFFF, 2**64 - 2, 0xF0F0 << 40 | 0xFF]
    states = [{"a": condition, "exec": active, "d": 0} for condition, active in product(masks, masks)]
    for state, found in zip(states, run(text, target, *states), strict=True):
        passed, failed = state["exec"] & state["a"], state["exec"] & ~state["a"]
        order = 0xA if not failed else 0xF if not passed else 0xFA if failed.bit_count() < passed.bit_count() else 0xAF
        assert (found["a"], found["b"], found["d"]) == (passed, failed, order)


@every_target
def test_nested_forks_reach_each_lane_once(target):
    text = f"""s_getreg_b32 s44, {CSP}
        s_cbranch_i_fork s[20:21], inner
        s_branch outer_join
        inner: s_getreg_b32 s45, {CSP}
        s_cbranch_i_fork s[22:23], both
        s_xor_b64 s[34:35], s[34:35], exec
        s_branch inner_join
        both: s_xor_b64 s[24:25], s[24:25], exec
        inner_join: s_cbranch_join s45
        outer_join: s_cbranch_join s44"""
    states = [{"a": a, "b": b, "d": 0} for a, b in product([0xFF, 2**64 - 16], [0x33, 2**64 - 2**7])]
    for state, found in zip(states, run(text, target, *states), strict=True):
        assert (found["d"], found["spare"]) == (state["a"] & state["b"], state["a"] & ~state["b"])


@wherever_it_exists(*HINTS)
def test_a_hint_changes_nothing(name, target):
    check(f"{name} {HINTS[name]}\ns_mov_b32 s24, 5", target, STATES, lambda state: {"d": low_half(state["d"], 5)})


@wherever_it_exists("s_endpgm")
def test_nothing_runs_after_the_end(name, target):
    store = "global_store_dword v1, v1, s[8:9]"
    out, findings = run_snippet(f"{store}\n{name}\n{store} offset:256", target=target)
    assert (out[:128].tolist(), findings) == ([*range(0, 256, 4), *range(64, 128)], [])


@wherever_it_exists("s_barrier")
def test_a_barrier_holds_every_wave_that_has_not_ended(name, target):
    body = f"""v_cmp_gt_u32 vcc, 0x80, v0
        s_cbranch_vccz end
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        {name}
        v_xor_b32 v2, 0x100, v1
        ds_read_b32 v2, v2
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v2, s[8:9]
        end: s_endpgm"""
    out, findings = run_snippet(body, block=192, target=target)
    assert (out[:128].tolist(), findings) == ((np.arange(128) ^ 64).tolist(), [])


@wherever_it_exists("s_waitcnt")
@pytest.mark.parametrize(
    ("load", "counter", "later"),
    [("global_load_dword v{}, v1, s[8:9]", "vmcnt", 17), ("ds_read_b32 v{}, v1", "lgkmcnt", 9)],
)
def test_a_wait_covers_all_but_the_newest_loads(name, target, load, counter, later):
    loads = "\n".join(load.format(2 + n) for n in range(1 + later))
    for count in (later, later + 1):
        body = f"{loads}\n{name} {counter}({count})\nv_mov_b32 v0, v2 ;!"
        assert sites(run_snippet(body, target=target)[1]) == [("wait", *marked(body))] * (count > later)
