"""A launch with its named buffers, and what is to be done with them afterwards."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cdna_emu.engine.execution import Execution
from cdna_emu.engine.state import Array
from cdna_emu.findings import Finding
from cdna_emu.launch import Launch
from cdna_emu.tools.launching.comparison import Verdict
from cdna_emu.tools.launching.npy_files import save_arrays
from cdna_emu.tools.launching.progress import progress_bar


class Outcome(NamedTuple):
    launch: Launch
    findings: Sequence[Finding]
    instructions: int
    changed: dict[str, Array]
    verdicts: list[Verdict]
    saved: Mapping[Path, str]  # the buffer that each file got
    unsaved: Sequence[Path]

    @property
    def has_error(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    @property
    def status(self) -> int:
        """The command's exit status."""
        return int(self.has_error or not all(verdict.passed for verdict in self.verdicts))


def _checksum(array: Array) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)


class Job:
    def __init__(
        self,
        launch: Launch,
        buffers: dict[str, Array],
        comparisons: Sequence[Callable[[], Verdict]],
        destinations: Mapping[Path, str],
    ) -> None:
        self.launch, self.buffers = launch, buffers
        self._comparisons, self._destinations = comparisons, destinations
        self._checksums = {name: _checksum(array) for name, array in buffers.items()}

    def run(self) -> tuple[list[Finding], int]:
        """Runs at full speed. Gives the findings, errors too, and the count of instructions."""
        launch = self.launch
        unset, execution = launch.uninitialized(), Execution(launch, launch.plan())
        with progress_bar(launch.geometry.groups) as progress:
            execution.run(progress)
        return launch.findings(execution, unset), execution.instructions

    def conclude(self, findings: Sequence[Finding], instructions: int) -> Outcome:
        """Compares unless a finding is an error, and saves if all is well. Prints nothing."""
        changed = {name: array for name, array in self.buffers.items() if _checksum(array) != self._checksums[name]}
        outcome = Outcome(self.launch, findings, instructions, changed, [], {}, list(self._destinations))
        if not outcome.has_error:
            outcome = outcome._replace(verdicts=[compare() for compare in self._comparisons])
        if outcome.status:
            return outcome
        save_arrays({path: self.buffers[name] for path, name in self._destinations.items()})
        return outcome._replace(saved=self._destinations, unsaved=[])

    def finish(
        self, findings: Sequence[Finding], instructions: int, quiet: bool = False, is_traced: bool = False
    ) -> int:
        """Concludes, reports, and gives the exit status.

        Findings and failures go to standard error. The rest goes to standard output, unless `quiet`.
        """
        from cdna_emu.tools.launching.report import print_outcome

        outcome = self.conclude(findings, instructions)
        sys.stdout.flush()
        print_outcome(outcome, quiet, is_traced=is_traced)
        return outcome.status
