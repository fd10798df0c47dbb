"""Loads, stores and atomics as one lane sees them, and a run of any of them along any route."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, product
from random import Random

from memory_routes import lane_offsets, span
from memory_wave import EVERY_LANE, LDS_BYTES, Wave, check
from opcode_cases import signed

SOME_LANES = 0x8FF0_F00F_7EDB_5676
# The pattern of addresses, EXEC, whether they are aligned, and whether the route does what is rare for it.
SITUATIONS = [
    ("rows", EVERY_LANE, True, False),
    ("rows", SOME_LANES, True, True),
    ("scattered", EVERY_LANE, True, True),
    ("scattered", SOME_LANES, False, False),
    ("scattered", SOME_LANES, False, True),
    ("colliding", SOME_LANES, True, False),
    ("scattered", 1 << 63, True, False),
    ("scattered", 0, True, False),
]


def dwords(size):
    return (size + 3) // 4


class Access:
    whole = False  # whether the range check is all or nothing
    writes = False
    must_align = False

    def bytes_in(self, wave):
        return self.size

    def prepare(self, wave, route, target):
        """Sets what the access needs beside its address."""

    def choose_data(self, wave, route, lane, places):
        """Noise will do for most."""


@dataclass
class Load(Access):
    size: int
    is_signed: bool = False
    half: int | None = None
    keeps_other_half: bool = False

    def line(self, name, route, target):
        return route.line(name, span(route.result, dwords(self.size)), [])

    def value(self, wave, places):
        return signed(wave.read(places), 8 * self.size) if self.is_signed else wave.read(places)

    def apply(self, wave, route, lane, places):
        value = self.value(wave, places)
        if self.half is not None:
            other = wave.get(route.result, lane) & ~(0xFFFF << 16 * self.half)
            value = value % 2**16 << 16 * self.half | other * self.keeps_other_half
        wave.set(route.result, value, lane, dwords(self.size))


@dataclass
class ToLds(Access):
    """Lane n's data goes to M0 + offset + 4n, or 16n if it is wider than a dword."""

    load: Load
    m0_bits: int = 0

    def bytes_in(self, wave):
        return self.load.bytes_in(wave)

    def __post_init__(self):
        self.size, self.whole = self.load.size, self.load.whole

    def line(self, name, route, target):
        return route.line(name, "", [], "" if "_lds_" in name else "lds")

    def prepare(self, wave, route, target):
        self.load.prepare(wave, route, target)
        self.m0_bits = (2**18 if target == "gfx950" else 2**16) - (1 if route.returns_in_place else 4)
        start = wave.random.choice([128, 132, 132, LDS_BYTES - 160]) - route.offset
        wave.m0 = wave.m0 & ~self.m0_bits | start

    def apply(self, wave, route, lane, places):
        size = 4 * dwords(self.load.size)
        first = (wave.m0 & self.m0_bits) + route.offset + lane * (4 if size == 4 else 16)
        if first + size <= LDS_BYTES:
            wave.write([wave.in_lds(first + byte) for byte in range(size)], self.load.value(wave, places))


@dataclass
class Store(Access):
    size: int
    half: int = 0
    writes = True

    def line(self, name, route, target):
        return route.line(name, "", [span(route.data, dwords(self.size))])

    def apply(self, wave, route, lane, places):
        wave.write(places, wave.get(route.data, lane, dwords(self.size)) >> 16 * self.half)


@dataclass
class Atomic(Access):
    """Lanes take turns in rising order. Hardware may pick another order, but the emulator promises this one."""

    size: int
    function: Callable  # from the old code, the operands' codes, and MODE if the place is in LDS
    edges: list
    operands: int = 1
    returns: bool = False
    whole = writes = must_align = True

    def __post_init__(self):
        self.pairs = cycle(product(self.edges, repeat=2))

    def line(self, name, route, target):
        count = self.size // 4
        result = span(route.result, count) * self.returns
        if name.startswith("ds_"):
            return route.line(name, result, [span(f"v{12 + n * count}", count) for n in range(self.operands)])
        flag = "glc" if target < "gfx942" or name.startswith("s_") else "sc0"
        return route.line(name, result, [span(route.data, count * self.operands)], flag * self.returns)

    def choose_data(self, wave, route, lane, places):
        """Every pair of edge values in turn. Either of two operands may be the one that is compared."""
        old, first = next(self.pairs)
        second = wave.random.choice([old, *wave.random.sample(self.edges, 2), wave.random.getrandbits(8 * self.size)])
        wave.write(places, old)
        wave.set(route.data, first | second << 8 * self.size, lane, self.size // 2)

    def apply(self, wave, route, lane, places):
        old, data, bits = wave.read(places), wave.get(route.data, lane, 4), 8 * self.size
        operands = [(data >> n * bits) % 2**bits for n in range(self.operands)]
        if None not in places:
            wave.write(places, self.function(old, *operands, mode=wave.mode if wave.is_lds(places[0]) else None))
        if self.returns:
            wave.set(route.data if route.returns_in_place else route.result, old, lane, self.size // 4)


def settle(wave, access, route):
    """Gives the places of each lane, after switching off those whose result the guides leave undefined."""
    size, settled, taken = access.bytes_in(wave), {}, {}
    for lane in route.lanes(wave):
        try:
            places = route.places(wave, lane, size, access.whole)
        except LookupError:
            wave.exec &= ~(1 << lane)
            continue
        reached = [place for place in places if place is not None]
        overlaps = access.writes and any(taken.get(place, places) != places for place in reached)
        if overlaps or (access.must_align and reached and (reached[0] % size or reached[-1] - reached[0] != size - 1)):
            wave.exec &= ~(1 << lane)
            continue
        taken |= dict.fromkeys(reached, places)
        settled[lane] = places
        access.choose_data(wave, route, lane, places)
    return settled


def check_waves(name, target, access, route, waves):
    places = {wave: settle(wave, access, route) for wave in waves}

    def effect(wave):
        for lane, reached in places[wave].items():
            access.apply(wave, route, lane, reached)

    changed = check(access.line(name, route, target), target, waves, effect)
    assert changed


def check_access(name, target, access, route, situations=SITUATIONS, mode=None):
    random, waves = Random(name), []
    for number, (pattern, mask, aligned, rare) in enumerate(situations):
        wave = Wave(number, random)
        wave.exec, wave.mode = mask, wave.mode if mode is None else mode
        size = min(access.size, 16)
        alignment = size & -size if aligned or access.must_align else 1
        route.aim(wave, lane_offsets(pattern, size, alignment, random), rare)
        access.prepare(wave, route, target)
        waves.append(wave)
    check_waves(name, target, access, route, waves)
