"""Findings from what the handlers tallied, and from the types of a launch's buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cdna_emu.engine.state import Note
from cdna_emu.findings import Finding, Place
from cdna_emu.isa.semantics.flow import QUEUES, Queue

if TYPE_CHECKING:
    from cdna_emu.engine.worker import Worker
    from cdna_emu.launch import Launch

_FLAVOURS = {
    "FNUZ": ("float8_e4m3fnuz", "float8_e5m2fnuz"),
    "OCP": ("float8_e4m3fn", "float8_e5m2"),
}


class _Tally(NamedTuple):
    site: int
    times: int
    lanes: int
    group: int
    wave: int
    mask: int
    address: int
    other_site: int
    other_wave: int
    later: int  # instructions in vmcnt after the other one


def describe_lanes(mask: int) -> str:
    """Such as `lane 5` or `lanes 0-3, 8`."""
    edges = [lane for lane in range(65) if (mask ^ mask << 1) >> lane & 1]
    runs = [f"{low}-{end - 1}" if end - low > 1 else str(low) for low, end in zip(edges[::2], edges[1::2], strict=True)]
    if len(runs) > 4:
        return f"{mask.bit_count()} lanes ({mask:#018x})"
    return f"lane{'s' * (mask.bit_count() > 1)} {', '.join(runs)}"


def _place(launch: Launch, site: int, label: str = "") -> Place:
    return Place.of(launch.kernel.listing, site, label)


def _who(launch: Launch, tally: _Tally) -> str:
    return launch.geometry.describe(tally.group, tally.wave)


def _lds_bounds(launch: Launch, tally: _Tally) -> Finding:
    message = (
        f"{describe_lanes(tally.mask)} of {_who(launch, tally)} went past the {launch.lds_bytes:,} bytes of LDS "
        f"that are allocated, first at address {tally.address:,}; such reads give 0 and such writes are dropped"
    )
    repair = "if the kernel uses dynamic LDS, give its size as lds_bytes or --lds-bytes"
    return Finding("lds-bounds", message, _place(launch, tally.site), repair=repair, count=tally.times)


def _buffer_range(launch: Launch, tally: _Tally) -> Finding:
    who = _who(launch, tally)
    if launch.kernel.listing.instructions[tally.site].family != "SMEM":
        who = f"{describe_lanes(tally.mask)} of {who}"
    message = f"{who} fell outside the descriptor's range, where reads give 0 and writes are dropped"
    return Finding("buffer-range", message, _place(launch, tally.site), count=tally.times)


def _soffset_range(launch: Launch, tally: _Tally) -> Finding:
    message = (
        f"{describe_lanes(tally.mask)} of {_who(launch, tally)} fell outside the descriptor's range only because "
        "soffset counts toward it; gfx950 counts it, but AMD's guides do not"
    )
    repair = "move the offset into the VGPR or the base address, so that both readings agree"
    return Finding("buffer-range", message, _place(launch, tally.site), repair=repair, count=tally.times)


def _zero_scale(launch: Launch, tally: _Tally) -> Finding:
    message = f"every scale of {'AB'[tally.address]} is 0 in {_who(launch, tally)}, which multiplies it by 2^-127"
    repair = "a scale is a biased exponent, so 127 means 1; op_sel and op_sel_hi choose its byte"
    return Finding("scale", message, _place(launch, tally.site), repair=repair, count=tally.times)


def _lds_verb(launch: Launch, site: int) -> str:
    instruction = launch.kernel.listing.instructions[site]
    if instruction.name.startswith(("ds_read", "flat_load", "buffer_store")):
        return "reads"
    return "writes" if instruction.family != "DS" or instruction.name.startswith("ds_write") else "updates"


def _lds_race(launch: Launch, tally: _Tally) -> Finding:
    listing = launch.kernel.listing
    verb, other_verb = _lds_verb(launch, tally.site), _lds_verb(launch, tally.other_site)
    message = (
        f"{_who(launch, tally)} {verb} LDS byte {tally.address:,}, which wave {tally.other_wave} {other_verb} at "
        f"{listing.place(tally.other_site)}, and no wait plus barrier orders the two"
    )
    counters = {
        "vmcnt(0)" if QUEUES[listing.instructions[site].family][0] is Queue.VECTOR else "lgkmcnt(0)"
        for site in (tally.site, tally.other_site)
    }
    repair = (
        f"put s_waitcnt {' '.join(sorted(counters))} and then s_barrier between them; a barrier alone finishes nothing"
    )
    other = _place(launch, tally.other_site, f"wave {tally.other_wave} {other_verb} here")
    place = _place(launch, tally.site, f"wave {tally.wave} {verb} here")
    return Finding("lds-race", message, place, (other,), repair, tally.times)


def _lds_wait(launch: Launch, tally: _Tally) -> Finding:
    message = (
        f"{_who(launch, tally)} {_lds_verb(launch, tally.site)} LDS byte {tally.address:,} before any s_waitcnt "
        f"covers its load at {launch.kernel.listing.place(tally.other_site)}"
    )
    repair = f"put s_waitcnt vmcnt({tally.later}) before this line; a load to LDS counts in vmcnt, not lgkmcnt"
    load = _place(launch, tally.other_site, "the load")
    return Finding("wait", message, _place(launch, tally.site), (load,), repair, tally.times)


_EXPLAIN: dict[Note, Callable[[Launch, _Tally], Finding]] = {
    Note.LDS_BOUNDS: _lds_bounds,
    Note.BUFFER_RANGE: _buffer_range,
    Note.SOFFSET_RANGE: _soffset_range,
    Note.ZERO_SCALE: _zero_scale,
    Note.LDS_RACE: _lds_race,
    Note.LDS_WAIT: _lds_wait,
}


def tallied_findings(launch: Launch, workers: Sequence[Worker]) -> Iterator[Finding]:
    merged: dict[tuple[int, Note], _Tally] = {}
    for worker in workers:
        if worker.state["tallied"]:
            for site, note in np.argwhere(worker.tallies["times"]).tolist():
                tally = _Tally(site, *worker.tallies[site, note].item()[: len(_Tally._fields) - 1])
                if earlier := merged.get((site, Note(note))):
                    first = min(earlier, tally, key=lambda each: each.group)
                    tally = first._replace(times=earlier.times + tally.times)
                merged[site, Note(note)] = tally
    return (_EXPLAIN[note](launch, tally) for (_, note), tally in merged.items() if note in _EXPLAIN)


def dtype_findings(launch: Launch) -> Iterator[Finding]:
    listing, target = launch.kernel.listing, launch.kernel.module.target
    right, wrong = ("FNUZ", "OCP") if target.generation < 4 else ("OCP", "FNUZ")
    for name, element in launch.element_types.items():
        if element in _FLAVOURS[wrong]:
            readers = (
                site for site, each in enumerate(listing.instructions) if "f8" in each.name or "fp8" in each.name
            )
            if (site := next(readers, None)) is not None:
                message = f"{name} is {element}, an {wrong} type, but {target} reads and writes fp8 as {right}"
                repair = f"convert it to {_FLAVOURS[right][_FLAVOURS[wrong].index(element)]}"
                yield Finding("dtype", message, _place(launch, site), repair=repair)
