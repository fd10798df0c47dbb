"""Every scalar ALU opcode against its oracle, on all pairs of edge values. EXEC must make no difference."""

from itertools import product
from random import Random

import pytest
from opcode_cases import every_target, signed, wherever_it_exists
from scalar_harness import PAIRS, START, check, low_half, run
from scalar_oracle import LOGIC, ORACLES

MASKS = [2**64 - 1, 0, 1, 2**63, 0xFFFFFFFF, 0x0FF0_F00F_1234_5670]
IMMEDIATES = [0, 1, 0x7FFF, 0x8000, 0xFFFF]
FIELDS = [width << 16 | low for width, low in [(1, 31), (8, 4), (8, 28), (32, 0), (33, 7), (63, 1), (64, 0), (12, 60)]]
EDGES = {
    32: [
        0,
        1,
        2,
        31,
        32,
        63,
        64,
        0x80,
        0x7FFF,
        0x8000,
        0xFFFF,
        0xFFFF8000,
        2**28,
        2**31 - 1,
        2**31,
        2**32 - 1,
        *FIELDS,
    ],
    64: [0, 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**64 - 2**32, 2**64 - 1],
}
EXEC_LOGIC = LOGIC | {"andn1": lambda a, b: b & ~a, "orn1": lambda a, b: b | ~a}


def width(kind):
    return int(kind[1:])


def number(code, kind):
    return signed(code, width(kind)) if kind[0] == "i" else code % 2 ** width(kind)


def operand(register, kind):
    return PAIRS[register] if width(kind) == 64 else "s" + PAIRS[register][2:4]


def states_for(kinds):
    """`kinds` has the registers that are read. The half of a pair that is not read holds noise."""
    random = Random(0)
    choices = [[*EDGES[width(kind)], *(random.getrandbits(width(kind)) for _ in range(2))] for kind in kinds.values()]
    for *values, scc in product(*choices, (0, 1)):
        noisy = [
            value | random.getrandbits(64) >> width(kind) << width(kind)
            for value, kind in zip(values, kinds.values(), strict=True)
        ]
        yield dict(zip(kinds, noisy, strict=True)) | {"scc": scc, "exec": random.choice(MASKS)}


@wherever_it_exists(*ORACLES)
def test_opcode(name, target):
    oracle = ORACLES[name]
    registers = dict(zip("ab", (kind for kind in oracle.sources if width(kind) > 16), strict=False))
    has_immediate = len(registers) < len(oracle.sources)
    written = [operand("d", oracle.result)] if oracle.result else []
    written += [operand(register, kind) for register, kind in registers.items()]
    states = list(states_for(registers | ({"d": oracle.result} if "old" in oracle.sees else {})))

    def change(state, immediates):
        codes = [state[register] for register in registers] + immediates
        sources = [number(code, kind) for code, kind in zip(codes, oracle.sources, strict=True)]
        seen = [state["scc"] if what == "scc" else number(state["d"], oracle.result) for what in oracle.sees]
        exact = oracle.function(*sources, *seen)
        if not oracle.result:
            return {"scc": int(exact)}
        changed = {"d": exact % 2**64 if width(oracle.result) == 64 else low_half(state["d"], exact)}
        if oracle.flag:
            changed["scc"] = int(oracle.flag(exact, number(exact, oracle.result), *sources, target))
        return changed

    for immediates in [[each] for each in IMMEDIATES] if has_immediate else [[]]:
        text = f"{name} {', '.join([*written, *map(hex, immediates)])}"
        check(text, target, states, lambda state, immediates=immediates: change(state, immediates))


@wherever_it_exists(*(f"s_{name}_saveexec_b64" for name in EXEC_LOGIC), "s_andn1_wrexec_b64", "s_andn2_wrexec_b64")
@pytest.mark.parametrize("destination", ["d", "a"])
def test_exec_logic(name, target, destination):
    def change(state):
        new = EXEC_LOGIC[name.split("_")[1]](state["a"], state["exec"]) % 2**64
        return {destination: new if "wrexec" in name else state["exec"], "exec": new, "scc": int(new != 0)}

    states = [{"a": a, "exec": mask, "scc": scc} for a, mask, scc in product(MASKS, MASKS, (0, 1))]
    check(f"{name} {PAIRS[destination]}, s[20:21]", target, states, change)


@every_target
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("s_mov_b64 s[24:25], -16", 2**64 - 16),
        ("s_mov_b64 s[24:25], 1.0", 0x3FF00000_00000000),
        ("s_mov_b64 s[24:25], 0x80000000", 0x80000000),
        ("s_ashr_i64 s[24:25], 0x80000000, 4", 2**64 - 0x8000000),
        ("s_mov_b32 s24, -4.0", low_half(START["d"], 0xC0800000)),
        ("s_mov_b32 s24, vcc_hi", low_half(START["d"], 7)),
        ("s_mov_b32 s24, m0", low_half(START["d"], 9)),
        ("s_add_u32 s24, scc, execz", low_half(START["d"], 2)),
        ("s_mov_b32 s24, vccz", low_half(START["d"], 0)),
        ("s_mov_b32 vcc_hi, 0\ns_mov_b32 s24, vccz", low_half(START["d"], 1)),
    ],
)
def test_constants_and_special_sources(text, wanted, target):
    (found,) = run(text, target, {"vcc": 7 << 32, "m0": 9, "scc": 1, "exec": 0})
    assert found["d"] == wanted
