"""What each instruction of a launch does, as events."""

from cdna_emu.trace.events import Access, Event, Value, Write
from cdna_emu.trace.jsonl import read_jsonl, write_jsonl
from cdna_emu.trace.tracer import Trace

__all__ = ["Access", "Event", "Trace", "Value", "Write", "read_jsonl", "write_jsonl"]
