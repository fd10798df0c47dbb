"""Bank conflicts, against a count that goes lane by lane through the published groups."""

from collections import Counter

import numpy as np
import pytest
from snippets import PROLOGUE

import cdna_emu
from cdna_emu.programs import PROGRAMS


def groups(*texts):
    """From ranges of lanes in the lower half of the wave."""
    spans = [[tuple(map(int, span.split("-"))) for span in text.split()] for text in texts]
    return [[half + lane for low, high in each for lane in range(low, high + 1)] for half in (0, 32) for each in spans]


EIGHT_MIXED = groups("0-3 20-23", "4-7 16-19", "8-11 28-31", "12-15 24-27")
RULES = {
    ("gfx942", "ds_read_b32"): (groups("0-31"), 32),
    ("gfx942", "ds_read_b64"): (groups("0-15", "16-31"), 32),
    ("gfx942", "ds_read_b128"): (EIGHT_MIXED, 32),
    ("gfx942", "ds_write_b32"): (groups("0-31"), 32),
    ("gfx942", "ds_write_b128"): (groups("0-7", "8-15", "16-23", "24-31"), 32),
    ("gfx950", "ds_read_b32"): ([range(64)], 64),
    ("gfx950", "ds_read_b64"): (groups("0-31"), 64),
    ("gfx950", "ds_read_b96"): (EIGHT_MIXED, 32),
    ("gfx950", "ds_read_b128"): (groups("0-3 12-15 20-27", "4-11 16-19 28-31"), 64),
    ("gfx950", "ds_write_b64"): (groups("0-15", "16-31"), 32),
}


def dwords_of(mnemonic):
    return int(mnemonic.rpartition("_b")[2]) // 32


def conflicts(target, mnemonic, addresses):
    """Of one access by the first lanes of a wave."""
    phases, banks = RULES[target, mnemonic]
    extra = 0
    for phase in phases:
        starts = [addresses[lane] // 4 for lane in phase if lane < len(addresses)]
        wanted = {start + n for start in starts for n in range(dwords_of(mnemonic))}
        extra += max(Counter(dword % banks for dword in wanted).values(), default=1) - 1
    return extra


def profile_at(addresses, instruction, target="gfx942"):
    """Each lane has its address in v2."""
    text = f"{PROLOGUE}global_load_dword v2, v1, s[8:9]\ns_waitcnt vmcnt(0)\n{instruction}"
    arguments = [np.array(addresses, np.uint32)]
    return cdna_emu.assemble(text, target).kernel().profile(1, len(addresses), arguments).of("ds_")


@pytest.mark.parametrize(("target", "mnemonic"), RULES)
def test_random_addresses(target, mnemonic):
    random, dwords = np.random.default_rng(0), dwords_of(mnemonic)
    data = f"v[4:{3 + dwords}]"
    instruction = f"{mnemonic} {data}, v2" if "read" in mnemonic else f"{mnemonic} v2, {data}"
    for lanes in (64, 64, 64, 37, 5):
        addresses = (random.integers(0, 100, lanes) * (16 if dwords == 3 else 4 * dwords)).tolist()
        counts = profile_at(addresses, instruction, target)
        assert counts.bank_conflicts == conflicts(target, mnemonic, addresses)
        assert (counts.lds_bytes, counts.unconfirmed_lds_cycles) == (4 * dwords * lanes, 0)


def test_one_address_is_a_broadcast_but_not_for_an_atomic():
    assert profile_at([8] * 64, "ds_read_b32 v4, v2").lds_cycles == 2
    assert profile_at([8] * 64, "ds_add_u32 v2, v0").lds_cycles == 64


def test_read2_is_two_reads():
    addresses = [16 * lane for lane in range(64)]
    counts = profile_at(addresses, "ds_read2_b64 v[4:7], v2 offset1:1")
    assert counts.bank_conflicts == 2 * conflicts("gfx942", "ds_read_b64", addresses) > 0


@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        ("gfx90a", "ds_read_b32 v4, v2"),
        ("gfx942", "ds_write_b64 v2, v[4:5]"),
        ("gfx942", "ds_read_b32 v4, v2 offset:1"),
        ("gfx950", "ds_write_b32 v2, v4"),
        ("gfx950", "ds_read_b64_tr_b16 v[4:5], v2"),
    ],
)
def test_rules_without_a_source_are_marked(target, instruction):
    counts = profile_at(range(0, 512, 8), instruction, target)
    assert counts.unconfirmed_lds_cycles == counts.lds_cycles > 0


def profile_of(name, target, **options):
    case = PROGRAMS[name].prepare(target, **options)
    profile = case.kernel.profile(case.grid, case.block, case.args)
    assert case.compare().passed
    return profile


@pytest.mark.parametrize(
    ("target", "padded", "ways"), [("gfx942", 0, 32), ("gfx950", 0, 64), ("gfx942", 1, 1), ("gfx950", 1, 1)]
)
def test_the_librarys_transpose(target, padded, ways):
    profile = profile_of("lds_transpose", target, rows=128, columns=192, padded=padded)
    tiles, row_bytes = 2 * 3, 4 * (64 + padded)
    columns = [[lane * row_bytes + 4 * column for lane in range(64)] for column in range(64)]
    reads = profile.of("ds_read")
    assert reads.bank_conflicts == tiles * sum(conflicts(target, "ds_read_b32", column) for column in columns)
    assert (reads.conflict_ways, reads.bank_conflicts > 0) == (ways, not padded)
    assert profile.of("ds_write").bank_conflicts == 0


# Mojo's swizzle suits the lane groups of gfx942, and not those of gfx950.
@pytest.mark.parametrize(("target", "ways"), [("gfx942", [2, 1]), ("gfx950", [2, 2])])
def test_the_librarys_gemm(target, ways):
    """A tile in LDS has rows of four 16-byte vectors. Lane l reads vector l / 16 of row l % 16."""
    for swizzle in (0, 1):
        profile = profile_of("mma_op_gemm", target, m=128, n=64, k=192, swizzle=swizzle)
        vectors = [4 * (lane % 16) + lane // 16 for lane in range(64)]
        addresses = [16 * (vector ^ (vector >> 1 & 7) * swizzle) for vector in vectors]
        waves, k_tiles, fragments = 2 * 4, 192 // 32, 2 + 2
        reads = profile.of("ds_read")
        assert reads.bank_conflicts == waves * k_tiles * fragments * conflicts(target, "ds_read_b128", addresses)
        assert reads.conflict_ways == ways[swizzle]
        assert profile.of("ds_write").bank_conflicts == 0
        assert profile.total.mfma_flops == 2 * 128 * 64 * 192
