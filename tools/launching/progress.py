"""A progress bar that appears only on a terminal, and only once a run has proved long."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from cdna_emu.engine.execution import Progress

if TYPE_CHECKING:
    import rich.progress

_PATIENCE_SECONDS = 0.7


@contextmanager
def progress_bar(groups: int) -> Iterator[Progress | None]:
    started = time.monotonic()

    @cache
    def bar() -> rich.progress.Progress:
        from rich import progress
        from rich.console import Console

        counts = "{task.completed:,} of {task.total:,} workgroups, {task.fields[instructions]:,} instructions"
        columns = progress.BarColumn(), progress.TextColumn(counts), progress.TimeRemainingColumn()
        made = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        made.add_task("", total=groups, instructions=0)
        return stack.enter_context(made)

    def update(finished: int, instructions: int) -> None:
        if time.monotonic() - started > _PATIENCE_SECONDS:
            bar().update(bar().task_ids[0], completed=finished, instructions=instructions)

    with ExitStack() as stack:
        yield update if sys.stderr.isatty() else None
