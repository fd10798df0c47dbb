"""LDS instructions with two addresses, counters, and those that move data between lanes."""

from random import Random

import pytest
from memory_accesses import SOME_LANES
from memory_routes import span
from memory_wave import EVERY_LANE, LANES, LDS_BYTES, Wave, check
from opcode_cases import wherever_it_exists
from snippets import marked, run, sites

TRANSPOSES = {"ds_read_b64_tr_b16": (16, 4), "ds_read_b64_tr_b8": (8, 8), "ds_read_b64_tr_b4": (4, 16)}
TRANSPOSES["ds_read_b96_tr_b6"] = (6, 16)
PAIRS = [
    f"ds_{verb}2{stride}{returns}_b{bits}"
    for verb, returns in (("read", ""), ("write", ""), ("wrxchg", "_rtn"))
    for stride in ("", "st64")
    for bits in (32, 64)
]


def waves_at(address_of, masks=(EVERY_LANE, SOME_LANES, 1 << 63, 0)):
    random = Random(0)
    waves = [Wave(number, random) for number in range(len(masks))]
    for wave, mask in zip(waves, masks, strict=True):
        wave.exec = mask
        for lane, slot in enumerate(random.sample(range(LANES), LANES)):
            wave.set("v8", address_of(slot, random), lane)
    return waves


def lds(wave, address, size):
    return [wave.in_lds(address + byte) for byte in range(size)]


@wherever_it_exists(*PAIRS)
@pytest.mark.parametrize("offsets", [(0, 1), (255, 252), (3, 3)], ids=str)
def test_two_addresses(name, target, offsets):
    """Equal offsets make one access, with the first data. Some second addresses are past the end."""
    size = int(name[-2:]) // 8
    unit, dwords = size * (64 if "st64" in name else 1), size // 4
    pitch, start = (size, LDS_BYTES - 3 * unit - 128) if "st64" in name else (4 * size, 800)
    waves = waves_at(lambda slot, _: start + slot * pitch - min(offsets) * unit)
    result, data = [span("v16", 2 * dwords)], [span("v12", dwords), span("v14", dwords)]
    operands = result * ("write" not in name) + ["v8"] + data * ("read" not in name)

    def effect(wave):
        for lane in wave.lanes():
            places = [lds(wave, wave.get("v8", lane) + offset * unit, size) for offset in offsets]
            if "write" not in name:
                wave.set("v16", wave.read(places[0] + places[1]), lane, 2 * dwords)
            if "read" not in name:
                for reached, register in zip(places[: len(set(offsets))], ("v12", "v14"), strict=False):
                    wave.write(reached, wave.get(register, lane, dwords))

    check(f"{name} {', '.join(operands)} offset0:{offsets[0]} offset1:{offsets[1]}", target, waves, effect)


@wherever_it_exists("ds_condxchg32_rtn_b64")
def test_conditional_exchange(name, target):
    """The address loses its low three bits, and all above the sixteenth."""

    def effect(wave):
        for lane in wave.lanes():
            first = wave.get("v8", lane) + 21 & 0xFFF8
            wave.set("v16", wave.read(lds(wave, first, 8)), lane, 2)
            for dword, register in enumerate(("v12", "v13")):
                if wave.get(register, lane) >= 2**31:
                    wave.write(lds(wave, first + 4 * dword, 4), wave.get(register, lane) - 2**31)

    waves = waves_at(lambda slot, random: 8 * slot + random.randrange(8) + random.choice([0, 1 << 16]))
    check(f"{name} v[16:17], v8, v[12:13] offset:21", target, waves, effect)


@wherever_it_exists("ds_append", "ds_consume")
def test_counters(name, target):
    """The address is M0 plus the offset, which is how LLVM passes a pointer to them."""
    waves = waves_at(lambda slot, _: slot)
    for wave in waves:
        wave.m0 = 400

    def effect(wave):
        old = wave.read(lds(wave, 416, 4))
        wave.write(lds(wave, 416, 4), old + len(wave.lanes()) * (1 if name == "ds_append" else -1))
        for lane in wave.lanes():
            wave.set("v16", old, lane)

    check(f"{name} v16 offset:16", target, waves, effect)


def pull(wave, source_of, result="v16"):
    sent = {lane: wave.get("v12", lane) for lane in wave.lanes()}
    for lane in sent:
        wave.set(result, sent.get(source_of(lane), 0), lane)


@wherever_it_exists("ds_bpermute_b32", "ds_permute_b32")
@pytest.mark.parametrize("result", ["v16", "v12"])
def test_permutes(name, target, result):
    def effect(wave):
        named = {lane: (wave.get("v8", lane) + 22) // 4 % LANES for lane in wave.lanes()}
        highest_sender = {receiver: sender for sender, receiver in named.items()}
        pull(wave, (named if name == "ds_bpermute_b32" else highest_sender).get, result)

    check(f"{name} {result}, v8, v12 offset:22", target, waves_at(lambda _, random: random.getrandbits(32)), effect)


HALF = range(32)
SWIZZLES = {
    0x8000 | 0b00_10_11_01: [lane // 4 * 4 + (1, 3, 2, 0)[lane % 4] for lane in HALF],
    0x10 << 10 | 0x1F: [*HALF[16:], *HALF[:16]],
    0x1F << 10 | 0x1F: HALF[::-1],
    5 << 5 | 0x18: [lane // 8 * 8 + 5 for lane in HALF],
    0b00110 << 10 | 0b00011 << 5 | 0b10101: [(lane & 0b10101 | 0b00011) ^ 0b00110 for lane in HALF],
    0xC000 | 1 << 5: [*HALF[1:], 0],
    0xC400 | 7 << 5: [*HALF[-7:], *HALF[:-7]],
    0xC000 | 1 << 5 | 1: [(lane + 2 * (lane % 2)) % 32 for lane in HALF],
    0xC400 | 1 << 5 | 1: [(lane - 2 * (1 - lane % 2)) % 32 for lane in HALF],
    0xE000: [int(f"{lane:05b}"[::-1], 2) for lane in HALF],
    0xE010: [lane // 16 * 16 + int(f"{lane % 16:04b}"[::-1], 2) for lane in HALF],
    0xE01F: HALF,
}


@wherever_it_exists("ds_swizzle_b32")
@pytest.mark.parametrize("pattern", SWIZZLES, ids=hex)
def test_swizzle(name, target, pattern):
    def effect(wave):
        pull(wave, lambda lane: lane // 32 * 32 + SWIZZLES[pattern][lane % 32])

    check(f"{name} v16, v12 offset:{pattern}", target, waves_at(lambda slot, _: slot), effect)


@wherever_it_exists(*TRANSPOSES)
def test_transposing_read(name, target):
    """Sixteen lanes lay their elements out in rows of 16, and each takes a column."""
    bits, count = TRANSPOSES[name]
    size = bits * count // 8

    def effect(wave):
        for first in wave.lanes()[::16]:
            loaded = [wave.read(lds(wave, wave.get("v8", first + n) + 32, size)) for n in range(16)]
            elements = [(value >> bits * n) % 2**bits for value in loaded for n in range(count)]
            for column in range(16):
                packed = sum(element << bits * n for n, element in enumerate(elements[column::16]))
                wave.set("v16", packed, first + column, size // 4)

    waves = waves_at(lambda slot, _: 48 * slot, masks=(EVERY_LANE, EVERY_LANE, 0))
    check(f"{name} {span('v16', size // 4)}, v8 offset:32", target, waves, effect)


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("v_mov_b32 v1, 0\ns_mov_b32 exec_hi, 0\nds_read_b64_tr_b16 v[2:3], v1 ;!", "instruction", "needs all 64"),
        ("ds_read_b64_tr_b8 v[2:3], v1 ;!", "memory", "not aligned"),
    ],
)
def test_a_transposing_read_needs_every_lane_and_an_aligned_address(body, kind, message):
    _, findings = run(body, target="gfx950")
    assert sites(findings) == [(kind, *marked(body))]
    assert message in findings[0].message
