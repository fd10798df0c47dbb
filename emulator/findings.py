"""What the emulator has to say about a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cdna_emu.isa.errors import Error
from cdna_emu.isa.program import SourceLine

if TYPE_CHECKING:
    from cdna_emu.listing import Listing

Severity = Literal["error", "warning", "note"]
SEVERITIES: dict[str, Severity] = {
    "memory": "error",
    "hang": "error",
    "instruction": "error",
    "trap": "error",
    "wait": "error",
    "lds-race": "error",
    "hazard": "warning",
    "lds-bounds": "warning",
    "dtype": "warning",
    "scale": "warning",
    "uninitialized": "warning",
    "buffer-range": "note",
}


@dataclass(frozen=True)
class Place:
    """An instruction that a finding points at, and its part in the matter."""

    source: SourceLine
    address: int
    label: str = ""

    @classmethod
    def of(cls, listing: Listing, site: int, label: str = "") -> Place:
        return cls(listing.source(site), listing.addresses[site], label)

    def __str__(self) -> str:
        return f"{self.source.file}:{self.source.line or hex(self.address)}"


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    place: Place
    related: tuple[Place, ...] = ()
    repair: str = ""
    count: int = 1  # how often a wave met it

    @property
    def severity(self) -> Severity:
        return SEVERITIES[self.kind]

    @property
    def line(self) -> int:
        """0 in a binary, which has only `place.address`."""
        return self.place.source.line

    def __str__(self) -> str:
        times = f" ({self.count:,} times)" if self.count > 1 else ""
        rows = [f"{self.severity}[{self.kind}]: {self.message}{times}"]
        for place in (self.place, *self.related):
            source = place.source
            rows.append(f"  --> {place}")
            rows.append(f"{source.line or '':6} | {source.text}" + (f"    <- {place.label}" if place.label else ""))
            rows += [f"       = in the macro called at {file}:{line}" for file, line in source.callers]
            if source.origin:
                rows.append(f"       = compiled from {source.origin.file}:{source.origin.line}")
        return "\n".join(rows + [f"  help: {self.repair}"] * bool(self.repair))


class KernelError(Error):
    """A launch with a finding that is an error. `findings` has the others too."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = list(findings)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.findings))
