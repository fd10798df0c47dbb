"""Each way to address memory: how it is written, how to aim it, and where AMD's guides say that it then goes.

`aim` sets the address registers so that each lane is about `offsets[lane]` into a memory. With `rare`, it also picks
what is unusual for the route, such as a second buffer or the end of a range. `places` sees only the registers.
"""

from dataclasses import dataclass

from memory_wave import LANES, LDS_BYTES, bases


def span(first, dwords):
    return f"{first[0]}[{first[1:]}:{int(first[1:]) + dwords - 1}]"


class Route:
    data, result = "v12", "v16"
    returns_in_place = False  # an atomic's result replaces its data

    def lanes(self, wave):
        return wave.lanes()

    def line(self, name, result, data, flags=""):
        vector, scalar = self.operands()
        return f"{name} {', '.join(filter(None, [result, vector, *data, scalar]))} offset:{self.offset} {flags}"


@dataclass
class Global(Route):
    has_base: bool = False
    offset: int = -4096

    def operands(self):
        return ("v8", "s[16:17]") if self.has_base else ("v[8:9]", "off")

    def aim(self, wave, offsets, rare):
        distance = 2**31 + 4096  # so that the VGPR would go astray as a signed number
        wave.set("s16", wave.buffers[0] - distance, dwords=2)
        for lane in wave.lanes():
            start = distance if self.has_base else wave.buffers[rare and lane % 2]
            wave.set("v8", start + offsets[lane] - self.offset, lane, 1 if self.has_base else 2)

    def places(self, wave, lane, size, whole):
        address = wave.get("s16", dwords=2) + wave.get("v8", lane) if self.has_base else wave.get("v8", lane, 2)
        return [wave.in_memory(address + self.offset + byte) for byte in range(size)]


@dataclass
class Flat(Route):
    offset: int = 8

    def operands(self):
        return "v[8:9]", ""

    def aim(self, wave, offsets, rare):
        for lane in wave.lanes():
            starts = [*wave.buffers, bases().shared + 512, bases().private] if rare else wave.buffers[:1]
            start = wave.random.choice(starts)
            inside = max(offsets[lane] % 32, self.offset) if start == bases().private else offsets[lane]
            wave.set("v8", start + inside - self.offset, lane, 2)

    def places(self, wave, lane, size, whole):
        first = wave.get("v8", lane, 2) + self.offset
        if first >> 32 == bases().shared >> 32:
            return [wave.in_lds(first + byte) for byte in range(size)]
        if first >> 32 == bases().private >> 32 and not whole:  # scratch has no atomics
            return [wave.in_scratch(lane, first + byte) for byte in range(size)]
        return [wave.in_memory(first + byte) for byte in range(size)]


@dataclass
class Scratch(Route):
    vector: bool = True
    scalar: bool = False
    offset: int = -24

    def operands(self):
        return "v8" if self.vector else "off", "s20" if self.scalar else "off"

    def aim(self, wave, offsets, rare):
        wave.set("s20", 12 if self.vector else offsets[5] % 32 - self.offset)
        for lane in wave.lanes():
            wave.set("v8", offsets[lane] % 32 - self.offset - 12 * self.scalar, lane)

    def places(self, wave, lane, size, whole):
        first = wave.get("v8", lane) * self.vector + wave.get("s20") * self.scalar + self.offset
        return [wave.in_scratch(lane, first + byte) for byte in range(size)]


@dataclass
class Lds(Route):
    offset: int = 48

    def operands(self):
        return "v8", ""

    def aim(self, wave, offsets, rare):
        for lane in wave.lanes():
            wave.set("v8", offsets[lane] + rare * (LDS_BYTES - 1024) - self.offset, lane)

    def places(self, wave, lane, size, whole):
        return [wave.in_lds(wave.get("v8", lane) + self.offset + byte) for byte in range(size)]


@dataclass
class LdsByLane(Route):
    offset: int = 260

    def operands(self):
        return "", ""

    def aim(self, wave, offsets, rare):
        wave.m0 = wave.m0 & ~0xFFFF | (LDS_BYTES - 100 - self.offset if rare else offsets[5] & ~3)

    def places(self, wave, lane, size, whole):
        return [wave.in_lds(wave.m0 % 2**16 + self.offset + 4 * lane + byte) for byte in range(size)]


def set_descriptor(wave, base, records, stride=0, swizzle=0, add_tid=0, index_stride=8, data_format=4):
    flags = data_format << 15 | (8, 16, 32, 64).index(index_stride) << 21 | add_tid << 23
    wave.set("s16", base | stride << 48 | swizzle << 63 | records << 64 | flags << 96, dwords=4)


@dataclass
class Buffer(Route):
    target: str
    idxen: bool = False
    offen: bool = True
    offset: int = 24
    typed: bool = False  # the descriptor's data format is not part of the stride
    format_in_line: bool = False
    returns_in_place = True

    def line(self, name, result, data, flags=""):
        vector = ("off", "v8", "v[8:9]")[self.idxen + self.offen]
        modes = "idxen " * self.idxen + "offen " * self.offen
        operands = [*(data or filter(None, [result])), vector, "s[16:19]", "s20"]
        before, after = (flags, "") if self.format_in_line else ("", flags)
        return f"{name} {', '.join(operands)} {before} {modes} offset:{self.offset} {after}"

    def set_lane(self, wave, lane, index, offset):
        wave.set("v8", index % 2**32 | offset << 32 if self.idxen else offset, lane, 2)

    def aim(self, wave, offsets, rare):
        """A raw buffer. Its end falls inside one lane's access."""
        records = 64 + offsets[wave.random.randrange(20, 44)] + wave.random.randrange(12) if rare else 2**32 - 1
        set_descriptor(wave, wave.buffers[0], records)
        wave.set("s20", 64)
        for lane in wave.lanes():
            self.set_lane(wave, lane, 0, offsets[lane] - self.offset)

    def places(self, wave, lane, size, whole):
        base, stride, swizzle = wave.get("s16", dwords=2) % 2**48, wave.get("s17") >> 16 & 0x3FFF, wave.get("s17") >> 31
        records, flags, soffset = wave.get("s18"), wave.get("s19"), wave.get("s20")
        data_format, index_stride, add_tid = flags >> 15 & 15, 8 << (flags >> 21 & 3), flags >> 23 & 1
        index = wave.get("v8", lane) * self.idxen
        offset = (wave.get("v9" if self.idxen else "v8", lane) * self.offen + self.offset) % 2**32

        def in_range(byte):
            if not (data_format or add_tid or self.format_in_line):
                return False
            if add_tid and not self.idxen:
                return True
            if self.idxen and stride:
                return index < records
            return soffset + offset + (size if whole or size < 4 else byte // 4 * 4 + 4) <= records

        adds_lane = add_tid
        if self.target != "gfx908":  # as AMD's emulator has it, from gfx950 hardware
            swizzle, adds_lane = swizzle and add_tid, add_tid and (swizzle or not self.idxen)
        record = index + lane * adds_lane
        pitch = stride + (data_format << 14) * (add_tid and not self.typed)

        def position(at):
            if not swizzle:
                return record * pitch + at
            block, within = divmod(record, index_stride)
            return block * pitch * index_stride + at // 4 * 4 * index_stride + within * 4 + at % 4

        return [wave.in_memory(base + soffset + position(offset + n)) if in_range(n) else None for n in range(size)]


@dataclass
class Scalar(Route):
    """The scalar unit makes one access, whatever EXEC is."""

    scale: int = 1
    offset: int = -62
    data = result = "s32"
    returns_in_place = True

    def lanes(self, wave):
        return [0]

    def line(self, name, result, data, flags=""):
        return f"{name} {(data or [result])[0]}, {self.base()}, m0 offset:{self.offset} {flags}"

    def base(self):
        return "s[16:17]"

    def aim(self, wave, offsets, rare):
        wave.m0 = 67 + (2**31 if self.scale == 1 else 0)
        wanted = wave.buffers[0] + offsets[5] + 3 * rare
        wave.set("s16", wanted - (wave.m0 * self.scale & ~3) - (self.offset & ~3), dwords=2)

    def places(self, wave, lane, size, whole):
        first = sum(part // 4 * 4 for part in (wave.get("s16", dwords=2), self.offset, wave.m0 * self.scale))
        return [wave.in_memory(first + byte) for byte in range(size)]


@dataclass
class ScalarBuffer(Scalar):
    offset: int = 6

    def base(self):
        return "s[16:19]"

    def aim(self, wave, offsets, rare):
        wave.m0 = 64 + offsets[5] - self.offset
        stride = wave.random.choice([0, 4])
        end = 64 + offsets[5] + 4 * wave.random.randrange(4) if rare else 8000
        set_descriptor(wave, wave.buffers[0] + 3 * rare, end // max(stride, 1), stride, data_format=0)

    def places(self, wave, lane, size, whole):
        base, first = wave.get("s16", dwords=2) % 2**48 // 4 * 4, (wave.m0 + self.offset) // 4 * 4
        room = wave.get("s18") * max(wave.get("s17") >> 16 & 0x3FFF, 1) - first
        return [
            wave.in_memory(base + first + n) if (size if whole else n // 4 * 4 + 4) <= room else None
            for n in range(size)
        ]


def routes_of(prefix, target):
    """The first is the one that compilers use most."""
    scratch = [Scratch(), Scratch(vector=False, scalar=True)]
    scratch += [Scratch(scalar=True), Scratch(vector=False, offset=13)] * (target >= "gfx942")
    return {
        "global": [Global(has_base=True), Global(), Global(offset=4088)],
        "flat": [Flat()],
        "scratch": scratch,
        "ds": [Lds(), Lds(offset=0xFFF0)],
        "buffer": [Buffer(target), Buffer(target, idxen=True, offset=4088), Buffer(target, offen=False)],
        "s": [Scalar()],
        "s_scratch": [Scalar(scale=64)],
        "s_buffer": [ScalarBuffer()],
    }[prefix]


def lane_offsets(pattern, size, alignment, random):
    """In the first 2,100 bytes. No two overlap, unless they are equal."""
    if pattern == "rows":
        return [32 + lane * size for lane in range(LANES)]
    slots = [32 + 32 * slot + random.randrange(0, 16, alignment) for slot in random.sample(range(LANES), LANES)]
    return random.choices(slots[:5], k=LANES) if pattern == "colliding" else slots
