"""Instructions that move data between lanes or registers, or do nothing."""

import numpy as np
import pytest
from vector_case import DPP_CONTROLS, plain_case
from vector_harness import ALL_LANES, LANES, lanes_of, run
from vector_model import WAVES, check

LANE_OPCODES = set()
MASKS = np.array([ALL_LANES, 0x0FF0_F00F_1234_5670, 1 << 63, 0], np.uint64)
ACTIVE = lanes_of(MASKS)
FIRST, SECOND = np.random.default_rng(0).integers(0, 2**32, (2, len(MASKS), LANES), np.uint32)
SELECTORS = np.array([0, 37, 64 + 5, 63], np.uint64)


def of_opcodes(*names):
    LANE_OPCODES.update(names)
    return pytest.mark.parametrize("name", names)


def after(text):
    return run(text, {"v8": FIRST, "v9": SECOND, "s[20:21]": SELECTORS, "exec": MASKS})


@of_opcodes("v_nop", "v_clrexcp")
def test_nothing_changes(name):
    registers = after(name)
    assert np.array_equal([registers["v8"], registers["v9"]], [FIRST, SECOND])
    assert np.array_equal(registers["exec"], MASKS)


@of_opcodes("v_readlane_b32")
def test_a_lane_is_read_whatever_exec_is(name):
    assert np.array_equal(after(f"{name} s20, v8, s20")["s[20:21]"], FIRST[range(4), SELECTORS % LANES])


@of_opcodes("v_readfirstlane_b32")
def test_the_first_active_lane_is_read_or_else_lane_0(name):
    assert np.array_equal(after(f"{name} s20, v8")["s[20:21]"], FIRST[range(4), [0, 4, 63, 0]])


@of_opcodes("v_writelane_b32")
def test_a_lane_is_written_whatever_exec_is(name):
    wanted = FIRST.copy()
    wanted[range(4), SELECTORS % LANES] = 42
    assert np.array_equal(after(f"{name} v8, 42, s20")["v8"], wanted)


@of_opcodes("v_swap_b32")
def test_active_lanes_are_swapped(name):
    registers = after(f"{name} v8, v9")
    assert np.array_equal([registers["v8"], registers["v9"]], np.where(ACTIVE, [SECOND, FIRST], [FIRST, SECOND]))


@of_opcodes("v_permlane16_swap_b32", "v_permlane32_swap_b32")
@pytest.mark.parametrize("modifier", ["", "fi:1", "bound_ctrl:1"])
def test_odd_blocks_of_one_register_are_swapped_with_even_blocks_of_another(name, modifier):
    size = int(name[10:12])
    registers = after(f"{name} v8, v9 {modifier}")
    partner, is_odd = np.arange(LANES) ^ size, np.arange(LANES) // size % 2 == 1
    readable = ACTIVE[:, partner] | (modifier == "fi:1")
    written = ACTIVE & (readable | (modifier == "bound_ctrl:1"))
    assert np.array_equal(registers["v8"], np.where(written & is_odd, SECOND[:, partner] * readable, FIRST))
    assert np.array_equal(registers["v9"], np.where(written & ~is_odd, FIRST[:, partner] * readable, SECOND))


@pytest.mark.parametrize("control", DPP_CONTROLS)
@pytest.mark.parametrize("bound_ctrl", [False, True])
def test_dpp_control(control, bound_ctrl):
    check(plain_case("v_sub_u32", form="dpp", control=control, bound_ctrl=bound_ctrl), waves=WAVES[:2])


def test_dpp_reads_all_lanes_before_it_writes_any():
    assert np.array_equal(after("v_mov_b32_dpp v8, v8 wave_ror:1")["v8"][0], np.roll(FIRST[0], 1))


def test_a_packed_result_may_overwrite_its_sources():
    registers = after("v_pk_mov_b32 v[8:9], v[8:9], v[8:9] op_sel:[1,0]")
    assert np.array_equal([registers["v8"], registers["v9"]], np.where(ACTIVE, [SECOND, FIRST], [FIRST, SECOND]))
