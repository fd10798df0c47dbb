"""Every typed buffer opcode, and every format."""

from random import Random

import pytest
from memory_accesses import SITUATIONS, ToLds, check_access, check_waves
from memory_formats import FORMATS, Format, TypedLoad, TypedStore
from memory_routes import Buffer, set_descriptor
from memory_wave import Wave
from opcode_cases import every_target, wherever_it_exists
from snippets import marked, run, sites

SHAPES = {f"{d16}{'xyzw'[:n]}": (n, 16 if d16 else 32, 0) for d16 in ("", "d16_") for n in range(1, 5)}
OPCODES = {
    f"{prefix}_format_{suffix}": shape
    for suffix, shape in SHAPES.items()
    for prefix in ("buffer_load", "buffer_store", "tbuffer_load", "tbuffer_store")
}
OPCODES |= {f"buffer_{verb}_format_d16_hi_x": (1, 16, 16) for verb in ("load", "store")}


def access_of(name, formats):
    channels, bits, shift = OPCODES[name]
    return (TypedLoad if "load" in name else TypedStore)(channels, formats, bits, shift)


def route_of(name, target):
    return Buffer(target, typed=True, format_in_line=name[0] == "t")


@wherever_it_exists(*OPCODES)
def test_opcode(name, target):
    """A format in the instruction costs a compilation, so each such opcode has one."""
    formats = Random(name).sample(FORMATS, 1) if name[0] == "t" else Random(name + target).sample(FORMATS, 8)
    check_access(name, target, access_of(name, formats), route_of(name, target))


@pytest.mark.parametrize("name", [name for name in OPCODES if name[0] == "b" and name.endswith("xyzw")])
def test_every_format(name):
    situations = [SITUATIONS[3]] * len(FORMATS)
    check_access(name, "gfx942", access_of(name, FORMATS), route_of(name, "gfx942"), situations)


@pytest.mark.parametrize(
    ("name", "selects"),
    [
        ("buffer_load_format_xyzw", (7, 1, 4, 0)),
        ("buffer_load_format_xyzw", (5, 5, 6, 1)),
        ("buffer_load_format_d16_xyzw", (1, 6, 0, 4)),
        ("buffer_store_format_xyzw", (6, 5, 4, 7)),
    ],
)
def test_dst_sel_picks_channels_and_constants_even_out_of_range(name, selects):
    formats = [Format("8_8_8_8", "UNORM", selects), Format("16_16_16_16", "SINT", selects)]
    check_access(name, "gfx942", access_of(name, formats), route_of(name, "gfx942"))


@every_target
def test_typed_load_to_lds(target):
    name = "buffer_load_format_x"
    load = access_of(name, [Format("8", "SNORM"), Format("16", "FLOAT"), Format("32", "UINT")])
    load.size = 4
    check_access(name, target, ToLds(load), route_of(name, target))


@every_target
@pytest.mark.parametrize("name", ["buffer_load_format_xyzw", "buffer_store_format_xyzw"])
def test_with_add_tid_the_data_format_stays_a_format(name, target):
    access, route = access_of(name, [Format("8_8_8_8", "UINT")]), route_of(name, target)
    waves = [Wave(number, Random(number)) for number in range(2)]
    for swizzle, wave in enumerate(waves):
        set_descriptor(wave, wave.buffers[0], 0, stride=48, add_tid=1, swizzle=swizzle, index_stride=16)
        wave.set("s20", 8)
        for lane in wave.lanes():
            route.set_lane(wave, lane, 0, lane % 3 * 4)
        access.prepare(wave, route, target)
    check_waves(name, target, access, route, waves)


@pytest.mark.parametrize(("data", "number"), [(15, 4), (4, 6), (1, 7), (9, 7)])
def test_an_undefined_format_stops_the_kernel(data, number):
    body = f"s_mov_b32 s11, {data << 15 | number << 12 | 4}\nbuffer_load_format_x v2, v1, s[8:11], 0 offen ;!"
    _, findings = run(body)
    assert sites(findings) == [("instruction", *marked(body))]
    assert "buffer format" in findings[0].message
