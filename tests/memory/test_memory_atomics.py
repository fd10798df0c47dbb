"""Every atomic against the model, on all pairs of edge values, with lanes that collide and lanes that are off."""

from random import Random

import pytest
from memory_accesses import SITUATIONS, SOME_LANES, Atomic, check_access
from memory_arithmetic import FLOATS, integer_edges, integer_function
from memory_routes import Flat, Lds, routes_of
from memory_wave import DEFAULT_MODE, EVERY_LANE, LANES, Wave, check
from opcode_cases import wherever_it_exists
from snippets import marked, run, sites

IN_MEMORY = ("swap", "cmpswap", "add", "sub", "smin", "umin", "smax", "umax", "and", "or", "xor", "inc", "dec")
IN_LDS = {
    "u": ("add", "sub", "rsub", "inc", "dec", "min", "max"),
    "i": ("min", "max"),
    "b": ("and", "or", "xor", "mskor", "cmpst"),
    "f": ("add", "min", "max", "cmpst"),
}
TWO_OPERANDS = ("cmpswap", "cmpst", "mskor", "wrap")


def atomic(operation, kind, returns=False):
    operands = 1 + (operation in TWO_OPERANDS)
    if kind not in FLOATS:
        bits = int(kind[1:])
        name = {"i": "s", "u": "u"}[kind[0]] + operation if operation in ("min", "max") else operation
        return Atomic(bits // 8, integer_function(name, bits), integer_edges(bits), operands, returns)
    element = FLOATS[kind]
    edges = element.edges
    if operation == "pk_add":
        edges = [low | high << 16 for low, high in zip(edges, edges[7:] + edges[:7], strict=True)]
    return Atomic(max(element.bits // 8, 4), getattr(element, operation), edges, operands, returns)


MEMORY = {}  # by mnemonic: the prefix of its routes, the operation and the type
for prefix in ("buffer", "global", "flat", "s", "s_buffer"):
    for operation in IN_MEMORY:
        MEMORY[f"{prefix}_atomic_{operation}"] = prefix, operation, "b32"
        MEMORY[f"{prefix}_atomic_{operation}_x2"] = prefix, operation, "b64"
for prefix in ("buffer", "global", "flat"):
    for suffix in ("add_f32", "add_f64", "min_f64", "max_f64", "pk_add_f16", "pk_add_bf16"):
        MEMORY[f"{prefix}_atomic_{suffix}"] = prefix, *suffix.rsplit("_", 1)

PLAIN = [(name, f"{letter}{bits}") for letter, names in IN_LDS.items() for name in names for bits in (32, 64)]
LDS = {
    f"ds_{operation}{infix}_{kind}": (operation, kind)
    for operation, kind in [*PLAIN, ("pk_add", "f16"), ("pk_add", "bf16")]
    for infix in ("", "_rtn")
}
LDS |= {"ds_wrxchg_rtn_b32": ("swap", "b32"), "ds_wrxchg_rtn_b64": ("swap", "b64"), "ds_wrap_rtn_b32": ("wrap", "b32")}
SRC2 = {f"ds_{name}_src2_{kind}": (name, kind) for name, kind in PLAIN if name not in TWO_OPERANDS}
SRC2 |= {f"ds_write_src2_{kind}": ("swap", kind) for kind in ("b32", "b64")}
del SRC2["ds_add_src2_f64"]


def all_pairs(access, rare=False, lanes=LANES):
    return [("scattered", EVERY_LANE, True, rare)] * -(-(len(access.edges) ** 2) // lanes)


@wherever_it_exists(*MEMORY)
def test_in_memory(name, target):
    """gfx90a and gfx950 run the form that returns nothing. gfx908's float atomics have no other."""
    prefix, operation, kind = MEMORY[name]
    returns = target == "gfx942" or (target == "gfx908" and kind not in FLOATS)
    returns |= name == "buffer_atomic_pk_add_bf16"
    access = atomic(operation, kind, returns)
    pairs = all_pairs(access, lanes=1 if prefix[0] == "s" else LANES)
    check_access(name, target, access, Random(name).choice(routes_of(prefix, target)[:2]), pairs + SITUATIONS)


@wherever_it_exists(*LDS)
def test_in_lds(name, target):
    access = atomic(*LDS[name], returns="_rtn" in name)
    check_access(name, target, access, Lds(), all_pairs(access) + SITUATIONS)


@pytest.mark.parametrize("name", [name for name, (_, kind) in LDS.items() if kind in FLOATS and "_rtn" in name])
@pytest.mark.parametrize("denormals", [0b0011, 0b1100, 0b0110, 0b1001])
def test_lds_floats_follow_the_denormal_mode_and_ignore_the_rounding_mode(name, denormals):
    access = atomic(*LDS[name], returns=True)
    check_access(name, "gfx950", access, Lds(), all_pairs(access), mode=DEFAULT_MODE & ~0xFF | denormals << 4 | 0b0111)


@pytest.mark.parametrize(
    "name", [name for name, (prefix, _, kind) in MEMORY.items() if kind in FLOATS and prefix == "flat"]
)
def test_a_flat_float_follows_the_mode_only_where_it_lands_in_lds(name):
    access = atomic(*MEMORY[name][1:], returns=True)
    situations = all_pairs(access) + all_pairs(access, rare=True, lanes=16)
    check_access(name, "gfx942", access, Flat(), situations, mode=DEFAULT_MODE & ~0xFF | 0b1010)


@wherever_it_exists(*SRC2)
def test_with_the_operand_in_lds(name, target):
    """The distance in dwords is signed. It is in the offset, or if that has its top bit set, in the address."""
    access, random = atomic(*SRC2[name]), Random(0)
    for offset, distance in ((200, 200), (2**15 - 200, -200), (0x8000, -200)):
        waves = [Wave(number, random) for number in range(len(all_pairs(access)) + 1)]
        waves[-1].exec = SOME_LANES

        def places(wave, lane, dwords=0):
            return [wave.in_lds(1024 + 8 * lane + 4 * dwords + byte) for byte in range(access.size)]

        for wave in waves:
            for lane in wave.lanes():
                wave.set("v8", 1024 + 8 * lane + (distance << 17) * (offset >> 15), lane)
                for dwords, code in zip((0, distance), next(access.pairs), strict=True):
                    wave.write(places(wave, lane, dwords), code)

        def effect(wave, distance=distance):
            for lane in wave.lanes():
                old, data = (wave.read(places(wave, lane, dwords)) for dwords in (0, distance))
                wave.write(places(wave, lane), access.function(old, data, mode=wave.mode))

        check(f"{name} v8 offset:{offset}", target, waves, effect)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ds_add_u32 v1, v0 offset:2 ;!", "not aligned"),
        ("ds_add_u64 v1, v[0:1] ;!", "not aligned"),
        ("buffer_atomic_add v0, v1, s[8:11], 0 offen offset:1 ;!", "not aligned"),
        ("s_mov_b64 s[4:5], src_private_base\nv_mov_b64 v[2:3], s[4:5]\nflat_atomic_add v[2:3], v0 ;!", "scratch"),
    ],
)
def test_an_atomic_that_hardware_cannot_do_stops_the_kernel(body, message):
    _, findings = run(body)
    assert sites(findings) == [("memory", *marked(body))]
    assert message in findings[0].message
