"""A wave's registers and memories as plain Python data, and a kernel that runs one instruction on a copy of them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from snippets import described

LANES = 64
EVERY_LANE = 2**LANES - 1
BUFFER_BYTES = 8192  # of each of the two buffers, for each wave
LDS_BYTES = 2560  # a whole number of allocation steps on every target
SCRATCH_BYTES = 48
DEFAULT_MODE = 0x3F0
_FIRST = {"s": 16, "v": 8}  # a test has s16 to s47 and v8 to v19
_SCALAR_BYTES, _VECTOR_BYTES = 128, 48
_LANE_BYTES = _VECTOR_BYTES + SCRATCH_BYTES
_LANES_AT = 256
_LDS_AT = _LANES_AT + LANES * _LANE_BYTES
_RECORD_BYTES = _LDS_AT + LDS_BYTES


class Bases(NamedTuple):
    first: int
    second: int
    shared: int
    private: int


@cache
def bases():
    """Where the emulator puts the two buffers and the two apertures."""
    text = """s_load_dwordx2 s[4:5], s[0:1], 0
        s_load_dwordx4 s[8:11], s[0:1], 8
        s_mov_b64 s[12:13], src_shared_base
        s_mov_b64 s[14:15], src_private_base
        s_waitcnt 0
        s_store_dwordx4 s[8:11], s[4:5], 0
        s_store_dwordx4 s[12:15], s[4:5], 16"""
    arrays = [np.zeros(4, np.uint64) for _ in range(3)]
    described(text).launch(1, LANES, arrays)
    return Bases(*arrays[0].tolist())


class Wave:
    """Everything starts as noise. Memories are parts of one bytearray, so a place in any of them is an index."""

    def __init__(self, number, random):
        self.random = random
        self.bytes = bytearray(random.randbytes(_RECORD_BYTES + 2 * BUFFER_BYTES))
        self.buffers = [base + number * BUFFER_BYTES for base in bases()[:2]]
        self.exec, self.m0, self.mode = EVERY_LANE, random.getrandbits(32), DEFAULT_MODE

    def lanes(self):
        return [lane for lane in range(LANES) if self.exec >> lane & 1]

    def _register(self, name, lane, dwords):
        start = 4 * (int(name[1:]) - _FIRST[name[0]]) + (_LANES_AT + lane * _LANE_BYTES if name[0] == "v" else 0)
        return slice(start, start + 4 * dwords)

    def get(self, name, lane=0, dwords=1):
        return int.from_bytes(self.bytes[self._register(name, lane, dwords)], "little")

    def set(self, name, value, lane=0, dwords=1):
        self.bytes[self._register(name, lane, dwords)] = (value % 2 ** (32 * dwords)).to_bytes(4 * dwords, "little")

    def in_memory(self, address):
        for index, base in enumerate(self.buffers):
            if 0 <= address - base < BUFFER_BYTES:
                return _RECORD_BYTES + index * BUFFER_BYTES + address - base
        raise LookupError(address)

    def in_lds(self, address):
        """None beyond the allocation."""
        return _LDS_AT + address % 2**32 if address % 2**32 < LDS_BYTES else None

    def is_lds(self, place):
        return place is not None and _LDS_AT <= place < _RECORD_BYTES

    def in_scratch(self, lane, offset):
        if offset % 2**32 >= SCRATCH_BYTES:
            raise LookupError(offset)
        return _LANES_AT + lane * _LANE_BYTES + _VECTOR_BYTES + offset % 2**32

    def read(self, places):
        """A place of None reads as zero, and drops what is written to it."""
        return int.from_bytes(bytes(0 if place is None else self.bytes[place] for place in places), "little")

    def write(self, places, value):
        for place, byte in zip(places, (value % 256 ** len(places)).to_bytes(len(places), "little"), strict=True):
            if place is not None:
                self.bytes[place] = byte


def _describe(index):
    lane, byte = divmod(index - _LANES_AT, _LANE_BYTES)
    if index < _LANES_AT:
        return f"s{_FIRST['s'] + index // 4}"
    if index < _LDS_AT:
        return f"lane {lane}, " + (f"v{_FIRST['v'] + byte // 4}" if byte < _VECTOR_BYTES else "scratch")
    return f"LDS byte {index - _LDS_AT}" if index < _RECORD_BYTES else f"buffer byte {index - _RECORD_BYTES}"


def _copies(loading):
    """Between the wave's record and its registers, scratch and LDS. v1 is the lane's part and v2 its LDS dword."""
    if loading:
        vectors = "global_load_dwordx4 v[{}:{}], v1, s[12:13] offset:{}"
        scratch = (
            "global_load_dwordx4 v[4:7], v1, s[12:13] offset:{0}\nscratch_store_dwordx4 v3, v[4:7], off offset:{1}"
        )
        lds = "global_load_dwordx2 v[4:5], v2, s[14:15] offset:{0}\nds_write_b64 v2, v[4:5] offset:{0}"
        scalars = "s_load_dwordx4 s[{}:{}], s[12:13], {}"
    else:
        vectors = "global_store_dwordx4 v1, v[{}:{}], s[12:13] offset:{}"
        scratch = (
            "scratch_load_dwordx4 v[4:7], v3, off offset:{1}\nglobal_store_dwordx4 v1, v[4:7], s[12:13] offset:{0}"
        )
        lds = "ds_read_b64 v[4:5], v2 offset:{0}\nglobal_store_dwordx2 v2, v[4:5], s[14:15] offset:{0}"
        scalars = "s_store_dwordx4 s[{}:{}], s[12:13], {}"
    lines = [vectors.format(8 + at // 4, 11 + at // 4, at) for at in range(0, _VECTOR_BYTES, 16)]
    lines += [scratch.format(_VECTOR_BYTES + at, at) for at in range(0, SCRATCH_BYTES, 16)]
    lines += [lds.format(at) for at in range(0, LDS_BYTES, 8 * LANES)]
    lines += [scalars.format(16 + at // 4, 19 + at // 4, at) for at in range(0, _SCALAR_BYTES, 16)]
    return "\n".join(lines)


def _kernel(text, target):
    """Before gfx942, s[48:51] is the descriptor of the wave's scratch memory."""
    directives = {"group_segment_fixed_size": LDS_BYTES, "private_segment_fixed_size": SCRATCH_BYTES}
    directives |= {"next_free_sgpr": 64, "float_denorm_mode_32": 3} | (
        {} if target == "gfx908" else {"accum_offset": 24}
    )
    if target < "gfx942":
        for item in ("user_sgpr_private_segment_buffer", "user_sgpr_flat_scratch_init"):
            directives[item] = 1
        directives["system_sgpr_private_segment_wavefront_offset"] = 1
        start = """s_add_u32 flat_scratch_lo, s6, s9
            s_addc_u32 flat_scratch_hi, s7, 0
            s_add_u32 s48, s0, s9
            s_addc_u32 s49, s1, 0
            s_mov_b64 s[50:51], s[2:3]
            s_mov_b64 s[0:1], s[4:5]
            s_mov_b32 s2, s8"""
    else:
        directives["enable_private_segment"], start = 1, ""
    body = f"""{start}
        s_load_dwordx2 s[12:13], s[0:1], 0
        s_mul_i32 s2, s2, {_RECORD_BYTES}
        s_add_u32 s12, s12, s2
        s_add_u32 s14, s12, {_LDS_AT}
        s_mov_b32 s15, s13
        v_mul_u32_u24 v1, {_LANE_BYTES}, v0
        v_add_u32 v1, {_LANES_AT}, v1
        v_lshlrev_b32 v2, 3, v0
        v_mov_b32 v3, 0
        {_copies(loading=True)}
        s_load_dwordx4 s[4:7], s[12:13], {_SCALAR_BYTES}
        s_mov_b64 exec, s[4:5]
        s_mov_b32 m0, s6
        s_setreg_b32 hwreg(HW_REG_MODE, 0, 10), s7
        {text}
        s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), {DEFAULT_MODE}
        s_mov_b64 exec, -1
        {_copies(loading=False)}"""
    return described(body, target, **directives)


def check(text, target, waves, effect):
    """Runs `text` on each wave, and compares every byte with what `effect` makes of the same wave."""
    for wave in waves:
        settings = wave.exec | wave.m0 % 2**32 << 64 | wave.mode << 96
        wave.write(range(_SCALAR_BYTES, _SCALAR_BYTES + 16), settings)
    before = np.array([np.frombuffer(wave.bytes, np.uint8) for wave in waves])
    arrays = [part.copy() for part in np.split(before, [_RECORD_BYTES, _RECORD_BYTES + BUFFER_BYTES], axis=1)]
    _kernel(text, target).launch(len(waves), LANES, arrays, checks="none")
    for number, (wave, found) in enumerate(zip(waves, np.hstack(arrays), strict=True)):
        effect(wave)
        wanted = np.frombuffer(wave.bytes, np.uint8)
        for index in np.flatnonzero(found != wanted)[:1] & ~3:
            was, got, want = (hex(side[index : index + 4].view("<u4")[0]) for side in (before[number], found, wanted))
            raise AssertionError(f"{text}: wave {number}, {_describe(index)} was {was}, is {got}, should be {want}")
    return not np.array_equal(before, np.hstack(arrays))
