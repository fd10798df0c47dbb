"""From a command line to a launch, and from its end to a report: what `run`, `trace`, `debug` and `profile` share.

add_options(parser)
job = prepare(parser.parse_args())
status = job.finish(*job.run())
"""

from cdna_emu.tools.launching.job import Job, Outcome
from cdna_emu.tools.launching.options import add_options
from cdna_emu.tools.launching.sources import prepare

__all__ = ["Job", "Outcome", "add_options", "prepare"]
