"""Applies a case's modifiers and MODE around its oracle, lane by lane, and holds the emulator to the outcome."""

import math
from fractions import Fraction
from random import Random

import numpy as np
from vector_case import DPP_CONTROLS, OUTPUT_FACTORS, PARTS, SCALAR_SOURCE
from vector_harness import ALL_LANES, LANES, run
from vector_numbers import CANCELLED, Integer, product
from vector_oracle import next_random

# For each wave, how odd its floats are (see Float.sample) and whether all its lanes are active.
WAVES = ((0, True), (0, False), (1, True), (1, False), (2, True), (2, False))


def _sample(case, n, random, spread):
    """All the registers of one source in one lane, with noise in the bits that it does not use."""
    element, count = case.sources[n]
    if case.oracle.sources[n] == "scale":
        exponent = random.choice((0, 1, 254, random.randrange(255))) if spread and random.random() < 0.2 else None
        return random.getrandbits(32) & 0x807FFFFF | (random.randint(121, 133) if exponent is None else exponent) << 23
    if case.name == "v_perm_b32" and n == 2:
        return int.from_bytes(bytes(random.choices([*range(8), 12, 13, 255] + [8, 9, 10, 11] * spread, k=4)))
    count = max(count, -(-32 // element.bits))
    return sum(element.sample(random, min(spread, case.oracle.spread)) << k * element.bits for k in range(count))


def _split(lanes, dwords):
    return [np.array([[bits >> 32 * n & 0xFFFFFFFF for bits in wave] for wave in lanes], np.uint32) for n in dwords]


def inputs(case, seed, waves):
    random = Random(seed)

    def masks():
        return np.array([random.getrandbits(LANES) for _ in waves], np.uint64)

    registers = {"exec": np.where([full for _, full in waves], np.uint64(ALL_LANES), masks()), "vcc": masks()}
    if "reads_vcc" in case.opcode.traits:
        registers["vcc"][:] = 0
    for role in case.opcode.order:
        names = case.registers(role)
        n = case.roles.index(role) if role in case.roles else None
        if names == SCALAR_SOURCE:
            values = [_sample(case, n, random, spread) % 2**64 for spread, _ in waves]
            registers[names] = np.array(values[:1] * len(waves) if case.is_literal(role) else values, np.uint64)
        elif isinstance(names, str):
            registers[names] = masks()
        else:
            lanes = [
                [random.getrandbits(1024) if n is None else _sample(case, n, random, spread) for _ in range(LANES)]
                for spread, _ in waves
            ]
            registers |= zip(names, _split(lanes, range(len(names))), strict=True)
    return registers


def _lanes(case, role, registers, wave):
    """An operand's bits in each lane."""
    names = case.registers(role)
    if names == SCALAR_SOURCE:
        return [int(registers[names][wave])] * LANES
    if isinstance(names, str):
        return [int(registers[names][wave]) >> lane & 1 for lane in range(LANES)]
    dwords = np.stack([registers[name][wave] for name in names], axis=1)
    return [int.from_bytes(lane.tobytes(), "little") for lane in dwords]


def _denormals(case, element):
    fixed = case.oracle.denormals
    return case.mode.denormals(element) | case.oracle.keeps_source_denormals if fixed is None else fixed


def _codes(case, n, bits):
    """The elements of a source, after its selects and its signs."""
    element, count = kind = case.sources[n]
    select, neg, absolute = (field >> n & 1 for field in (case.op_sel, case.neg, case.abs))
    if case.form == "sdwa" and n < 2 and case.roles[n] != "dst":
        low, width = PARTS[case.parts[n]]
        bits = Integer(width, signed=case.sext >> n & 1).decode(bits >> low)
    bits >>= {8: 8 * (case.op_sel & 3), 16: 16 * select}.get(kind.bits, 0)
    codes = [(bits >> k * element.bits) % 2**element.bits for k in range(count)]
    sign = 2 ** (element.bits - 1)
    if count == 2 and case.opcode.family == "VOP3P":
        return [codes[select] ^ sign * neg, codes[case.op_sel_hi >> n & 1] ^ sign * (case.neg_hi >> n & 1)]
    if case.name == "v_dot2c_f32_bf16" and count == 2:
        return [codes[0] ^ sign * neg, codes[1] ^ sign * absolute]
    return [(code % sign if absolute else code) ^ sign * neg for code in codes]


def _argument(case, n, bits):
    element, count = case.sources[n]
    numbers = [element.decode(code) for code in _codes(case, n, bits)]
    if element.is_float and not _denormals(case, element) & 1:
        numbers = [element.flush(number) for number in numbers]
    return numbers if count > 1 else numbers[0]


def _float_code(case, exact, rounding):
    element, mode = case.result.element, case.mode
    saturate = element.bits < 8 or (mode.fp16_overflow and element.bits <= 16 and element.name != "bf16")
    factor = None if mode.ieee or mode.denormals(element) & 2 else OUTPUT_FACTORS.get(case.omod)
    if factor and element.bits == 16 and exact is not CANCELLED:
        exact = product(exact, factor)
    value = element.round(exact, rounding, saturate)
    if factor and element.bits > 16:
        value = element.round(product(value, factor), rounding)
    if case.clamp and element.bits >= 16:
        value = (0.0 if mode.dx10_clamp else value) if math.isnan(value) else min(value, 1.0) if value > 0 else 0.0
    if factor or (element.bits >= 16 and not _denormals(case, element) & 2):
        value = element.flush(value)
    if element.bits < 8 and math.isnan(value):
        return None
    return element.encode(0.0 if factor and value == 0 else value)


def _result_codes(case, exact, seed):
    """None stands for a code that the guides leave open."""
    element, oracle = case.result.element, case.oracle
    for number in exact if isinstance(exact, list) else [exact]:
        if not element.is_float:
            yield element.encode(element.saturate(number) if case.clamp and oracle.saturates else number)
        elif seed is None:
            yield _float_code(case, number, case.mode.rounding(element) if oracle.rounding is None else oracle.rounding)
        else:
            yield _float_code(case, number, Fraction(seed, 2**32))
            seed = next_random(seed)


def _first_bit(case):
    if case.form == "sdwa":
        return PARTS[case.dst_sel][0]
    if case.oracle.high_half:
        return 16
    return {8: 8 * (case.op_sel >> 2), 16: 16 * (case.op_sel >> 3)}.get(case.result.bits, 0)


def _placed(case, bits, old):
    low = _first_bit(case)
    if case.form == "sdwa" and case.result.bits <= 32:
        width, rest = PARTS[case.dst_sel][1], case.dst_unused
    else:
        width, rest = case.result.bits, "PRESERVE" if low or case.oracle.keeps_rest else "PAD"
    placed = Integer(width, signed=rest == "SEXT").decode(bits) << low
    return (placed | (old & ~(2**width - 1 << low) if rest == "PRESERVE" else 0)) % 2 ** (32 * case.result.dwords)


def _expect_lane(case, lane, sources):
    """The codes of the result, and any carry."""
    oracle = case.oracle
    arguments = [_argument(case, n, bits) for n, bits in enumerate(sources)]
    known = {"mode": case.mode, "target": case.target, "lane": lane, "table": case.table}
    context = {name: known[name] for name in oracle.sees}
    if oracle.packed:
        exact = [oracle.function(*elements, **context) for elements in zip(*arguments, strict=True)]
    else:
        exact = oracle.function(*arguments, **context)
    exact, carry = exact if oracle.carries else (exact, 0)
    return list(_result_codes(case, exact, None if oracle.seed is None else arguments[oracle.seed])), carry


def _tolerated(case, codes, found):
    """The expected codes, with the emulator's own where they are as good: a NaN for a NaN, or near enough."""
    element = case.result.element
    for n, code in enumerate(codes):
        theirs = (found >> _first_bit(case) + n * element.bits) % 2**element.bits
        near = code is None or (element.is_float and element.distance(code, theirs) <= case.oracle.last_places)
        yield theirs if near else code


def _routed(case, first_source, active):
    """The first source after DPP, and the lanes that are written."""
    if case.form != "dpp":
        return first_source, active
    origins = [DPP_CONTROLS[case.control](lane) for lane in range(LANES)]
    valid = [origin is not None and active[origin] for origin in origins]
    enabled = [case.row_mask >> lane // 16 & 1 and case.bank_mask >> lane // 4 % 4 & 1 for lane in range(LANES)]
    written = [active[lane] and enabled[lane] and (valid[lane] or case.bound_ctrl) for lane in range(LANES)]
    return [first_source[origin] if ok else 0 for origin, ok in zip(origins, valid, strict=True)], written


def _check_wave(case, before, after, wave):
    exec_before = int(before["exec"][wave])
    sources = [_lanes(case, role, before, wave) for role in case.roles]
    sources[0], written = _routed(case, sources[0], [exec_before >> lane & 1 for lane in range(LANES)])
    old, found = (_lanes(case, "dst", registers, wave) for registers in (before, after))
    is_mask = case.oracle.result == "mask"
    carries = _lanes(case, "sdst", after, wave) if case.oracle.carries else [0] * LANES
    for lane, operands in enumerate(zip(*sources, strict=True)):
        wanted, carry = 0 if is_mask else old[lane], 0
        if written[lane]:
            codes, carry = _expect_lane(case, lane, operands)
            bits = sum(
                code << n * case.result.element.bits for n, code in enumerate(_tolerated(case, codes, found[lane]))
            )
            wanted = bits if is_mask else _placed(case, bits, old[lane])
        assert (found[lane], carries[lane]) == (wanted, carry), (
            f"{case.text()} on {case.target}, {case.mode}, wave {wave} lane {lane}: {list(map(hex, operands))} gave"
            f" {found[lane]:#x} carry {carries[lane]}, not {wanted:#x} carry {carry}"
        )
    sets_exec = case.name.startswith("v_cmpx")
    assert after["exec"][wave] == (after[case.registers("dst")][wave] if sets_exec else exec_before)


def execute(case, seed=0, waves=WAVES):
    """The registers before and after."""
    before = inputs(case, seed, waves)
    return before, run(case.text(int(before.get(SCALAR_SOURCE, [0])[0])), before, case.target, case.mode)


def check(case, seed=0, waves=WAVES):
    if max(case.result.count, case.sources[0].count) >= 16:
        waves = waves[3::2]  # each lane is 32 samples
    before, after = execute(case, seed, waves)
    with np.errstate(all="ignore"):
        for wave in range(len(waves)):
            _check_wave(case, before, after, wave)
    results = [case.registers(role) for role in ("dst", "sdst") if role in case.opcode.operands]
    changed = {"exec"}.union(*([names] if isinstance(names, str) else names for names in results))
    for name in before.keys() - changed:
        assert np.array_equal(after[name], before[name]), f"{case.text()} changed {name}"
