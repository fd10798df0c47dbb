"""Events as JSON Lines, both ways. docs/trace.md describes the format; every version of it must stay readable."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import orjson

from cdna_emu.engine.state import Array
from cdna_emu.isa.encoding.codec import decode
from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import Origin, SourceLine
from cdna_emu.isa.targets import ALL_LANES, Target, find_target
from cdna_emu.listing import NO_CODE
from cdna_emu.trace.choices import parse_register
from cdna_emu.trace.events import Access, Event, Site, Typed, Value, Write

VERSION = 1
_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
_Object = dict[str, Any]


def write_jsonl(events: Iterable[Event], stream: IO[bytes]) -> None:
    sites: dict[int, tuple[Site, _Object]] = {}
    for event in events:
        known = sites.get(event.site.address)
        if known is None or known[0] is not event.site:
            known = sites[event.site.address] = event.site, _site_object(event.site)
        stream.write(orjson.dumps(_event_object(event, known[1]), _as_list, _OPTIONS))


def _as_list(array: Array) -> object:
    """For the arrays that are not contiguous."""
    return array.tolist()


def _site_object(site: Site) -> _Object:
    file, line, text, origin, callers = site.source
    fields: _Object = {"file": _valid(file), "line": line, "text": _valid(text), "address": site.address}
    fields |= {"target": site.target.name, "encoding": site.encoding.hex()}
    if callers:
        fields["callers"] = [(_valid(name), number) for name, number in callers]
    if origin:
        fields["origin"] = _valid(origin.file), origin.line, origin.column
    return fields


def _valid(text: str) -> str:
    """A file name may hold bytes that are no UTF-8."""
    return text.encode(errors="replace").decode()


def _value_objects(values: list[Value]) -> list[_Object]:
    return [
        {"register": each.where.name, "type": each.where.type, "role": each.where.role, "value": each.bits}
        for each in values
    ]


def _access_object(access: Access) -> _Object:
    fields = {
        "kind": access.kind,
        "space": access.space,
        "buffer": access.buffer,
        "base": access.base,
        "type": access.type,
        "size": access.size,
        "lanes": access.lanes,
        "addresses": access.addresses,
    }
    if access.before is not None and access.after is not None:
        fields["before"], fields["after"] = access.before.tobytes().hex(), access.after.tobytes().hex()
    return fields


def _event_object(event: Event, site: _Object) -> _Object:
    fields = {
        "version": VERSION,
        "workgroup": event.workgroup,
        "wave": event.wave,
        "step": event.step,
        **site,
        "exec": f"{event.exec:#018x}",
        "writes": [
            {
                "register": each.where.name,
                "type": each.where.type,
                "role": each.where.role,
                "before": each.before,
                "after": each.bits,
            }
            for each in event.writes
        ],
        "accesses": [_access_object(access) for access in event.accesses],
    }
    if event.reads:
        fields["reads"] = _value_objects(event.reads)
    if event.watched:
        fields["watched"] = _value_objects(event.watched)
    if event.initial:
        fields["initial"] = _value_objects(event.initial)
    if event.taken is not None:
        fields["taken"] = event.taken
    if event.fault:
        fields["fault"] = event.fault
    if event.lanes != ALL_LANES:
        fields["lanes"] = f"{event.lanes:#018x}"
    return fields


def read_jsonl(path: str | os.PathLike[str]) -> Iterator[Event]:
    """The events of a stored trace, one at a time."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _event(orjson.loads(line))
            except Error as error:
                raise Error(f"{path}:{number}: {error}") from None
            except KeyError as error:
                raise Error(f"{path}:{number}: this is no line of a trace, since it lacks {error}") from None
            except (TypeError, ValueError, OverflowError) as error:
                raise Error(f"{path}:{number}: this is no whole line of a trace: {error}") from None


def _event(fields: _Object) -> Event:
    if fields["version"] != VERSION:
        raise Error(f"the trace has version {fields['version']}, and this release reads version {VERSION}")
    target, encoding = find_target(fields["target"]), bytes.fromhex(fields["encoding"])
    origin = Origin(*fields["origin"]) if "origin" in fields else None
    callers = tuple((file, line) for file, line in fields.get("callers", ()))
    source = SourceLine(fields["file"], fields["line"], fields["text"], origin, callers)
    x, y, z = fields["workgroup"]

    def values(key: str) -> list[Value]:
        return [Value(_typed(each, target), np.array(each["value"], np.uint32)) for each in fields.get(key, ())]

    return Event(
        Site(fields["address"], source, decode(encoding, 0, target) if encoding else NO_CODE, encoding, target),
        (x, y, z),
        fields["wave"],
        fields["step"],
        int(fields["exec"], 16),
        values("reads"),
        [
            Write(_typed(each, target), np.array(each["after"], np.uint32), np.array(each["before"], np.uint32))
            for each in fields["writes"]
        ],
        [_access(each) for each in fields["accesses"]],
        values("watched"),
        fields.get("taken"),
        fields.get("fault", ""),
        values("initial") or None,
        int(fields["lanes"], 16) if "lanes" in fields else ALL_LANES,
    )


def _typed(fields: _Object, target: Target) -> Typed:
    return Typed(fields["register"], parse_register(fields["register"], {}), fields["type"], target, fields["role"])


def _access(fields: _Object) -> Access:
    lanes, addresses = np.array(fields["lanes"], np.int64), np.array(fields["addresses"], np.uint64)
    before, after = (
        np.frombuffer(bytes.fromhex(fields[key]), np.uint8).reshape(len(lanes), fields["size"])
        if key in fields
        else None
        for key in ("before", "after")
    )
    kind, space, buffer, base, name, size = (fields[key] for key in ("kind", "space", "buffer", "base", "type", "size"))
    return Access(kind, space, buffer, base, name, size, lanes, addresses, before, after)
