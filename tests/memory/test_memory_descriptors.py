"""Each kind of buffer descriptor, under each way to write the address."""

from random import Random

import numpy as np
import pytest
from memory_accesses import SOME_LANES, Atomic, Load, Store, check_waves
from memory_arithmetic import integer_edges, integer_function
from memory_routes import Buffer, set_descriptor
from memory_wave import EVERY_LANE, Wave
from opcode_cases import every_target
from snippets import run

ACCESSES = {
    "buffer_load_sshort": Load(2, is_signed=True),
    "buffer_load_dwordx4": Load(16),
    "buffer_store_byte": Store(1),
    "buffer_store_dwordx3": Store(12),
    "buffer_atomic_add": Atomic(4, integer_function("add", 32), integer_edges(32), returns=True),
}
SWIZZLED = {"swizzle": 1, "stride": 64, "records": 30}
DESCRIPTORS = [
    {"records": 2**32 - 1},
    {"records": 0},
    *({"records": records} for records in (61, 62, 64, 70, 83)),
    {"records": 8000, "data_format": 0},  # unbound
    {"records": 25, "stride": 72},
    {"records": 75, "stride": 20},  # records with idxen, and bytes without
    {"records": 1, "stride": 16383},
    {"records": 30, "stride": 40, "add_tid": 1, "data_format": 0},
    {"records": 70, "stride": 0, "add_tid": 1, "data_format": 0},
    SWIZZLED | {"index_stride": 16},
    *(SWIZZLED | {"add_tid": 1, "data_format": 0, "index_stride": lanes} for lanes in (8, 16, 32, 64)),
]


@every_target
@pytest.mark.parametrize(("idxen", "offen"), [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize("name", ACCESSES)
def test_descriptors(name, target, idxen, offen):
    """Some offsets wrap to the start of the buffer when the instruction's is added, and some are far outside."""
    random, waves, route = Random(name), [], Buffer(target, idxen, offen, offset=8)
    for number, fields in enumerate(DESCRIPTORS):
        wave = Wave(number, random)
        wave.exec = (EVERY_LANE, SOME_LANES)[number % 2]
        set_descriptor(wave, wave.buffers[0] + 16, **fields)
        wave.set("s20", 48)
        for lane in wave.lanes():
            offset = random.choice([0, 4, 16, 32, -8, -4, -12, 2**31, random.randrange(32)])
            route.set_lane(wave, lane, random.choice([*range(32), 2**31, -1]), offset)
        waves.append(wave)
    check_waves(name, target, ACCESSES[name], route, waves)


@every_target
def test_add_tid_extends_the_stride_with_the_data_format(target):
    body = """s_or_b32 s9, s9, 4 << 16
        s_mov_b32 s11, 1 << 23 | 2 << 15
        s_mov_b64 exec, 7
        buffer_store_dword v1, off, s[8:11], 0 offset:4"""
    out, _ = run(body, target=target, buffer=np.full(20000, 99, np.uint32))
    stride = (2 << 14) + 4
    assert {int(at): out[at] for at in np.flatnonzero(out != 99)} == {1 + n * stride // 4: 4 * n for n in range(3)}


@every_target
def test_soffset_does_not_wrap(target):
    body = """s_mov_b32 s4, -4
        buffer_load_dword v2, v1, s[8:11], s4 offen offset:8
        s_waitcnt vmcnt(0)
        global_store_dword v1, v2, s[8:9]"""
    assert not run(body, target=target)[0][:64].any()
