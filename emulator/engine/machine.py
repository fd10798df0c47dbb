"""Turns an instruction's definition into a handler, by being the `Machine` that the definition works on."""

from __future__ import annotations

from cdna_emu.engine.address_space import IMAGE_ADDRESS
from cdna_emu.engine.handler import Handler
from cdna_emu.engine.shapes import Signature
from cdna_emu.engine.spaces import GlobalMemory, Lds, ScalarMemory
from cdna_emu.engine.state import JOURNAL_ENTRY, Access, Fields, Instruments, Note, Status
from cdna_emu.isa.instruction import EXEC, M0, VCC
from cdna_emu.isa.lanes import I32, U32, U64, Bool, Value, Variable, join, load, select, split, store, when
from cdna_emu.isa.lanes.values import V
from cdna_emu.isa.semantics.flow import MOST_PENDING, QUEUES, Queue
from cdna_emu.isa.semantics.machine import INDEX_ENABLES, Fault, Mode
from cdna_emu.isa.semantics.registry import find_definition
from cdna_emu.isa.targets import LANES, REGISTER_BYTES
from cdna_emu.native.builder import current

_SCALAR_REGISTERS = 128
_RANGE_NOTES = (Note.BUFFER_RANGE, Note.SOFFSET_RANGE)
_DERIVED_FROM = {"vccz": VCC, "execz": EXEC}


class WaveMachine:
    def __init__(self, handler: Handler, signature: Signature, mode: Mode, instruments: Instruments, fast: bool):
        self.handler, self.instruments, self.fast = handler, instruments, fast
        self.shape = signature.shape(mode)
        self._wave, self._record = handler.wave, handler.record
        self._slots = {name: slot for slot, name in enumerate(signature.slots)}
        self._indexed: dict[str, U64] = {}
        # Tallied last, since a handler that bails must not count them twice.
        is_ranged = instruments.range_notes and self.shape.family in ("MUBUF", "MTBUF", "SMEM")
        self._out_of_range = {note: Variable(U64.of(0)) for note in _RANGE_NOTES if is_ranged}
        self._journalled: U64 | int = 0
        self.memory = (ScalarMemory if self.shape.family == "SMEM" else GlobalMemory)(self)
        self.lds = Lds(self)

    def prepare(self) -> None:
        shape, worker = self.shape, self.handler.worker
        touches_memory = shape.family in QUEUES
        if self.instruments.journal:
            self._journalled = worker["journal_cursor"]
            self.handler.suspend_if(self._journalled > worker["journal_end"], Status.JOURNAL_FULL)
        if self.instruments.lds_log and (shape.family in ("DS", "FLAT") or shape.modifiers.get("lds")):
            self.handler.suspend_if(worker["lds_cursor"] > worker["lds_log_end"], Status.LDS_LOG_FULL)
        if shape.mode & Mode.GPR_INDEXING and not touches_memory:
            for role, enable in INDEX_ENABLES.items():
                if role in shape.operands and shape.operands[role].kind == "vector":
                    self._indexed[role] = self._index(role, enable)

    def _index(self, role: str, enable: int) -> U64:
        m0, offset, vgpr_end = self.scalar(M0, U32), self._slot(role).to(U64), self._wave["vgpr_end"]
        applies, end = m0.bit(enable), select(offset < vgpr_end, vgpr_end, self._wave["agpr_end"])
        offset += select(applies, m0.field(0, 8), 0).to(U64) * REGISTER_BYTES
        self.fail_if(applies & (offset + self.shape.operands[role].dwords * REGISTER_BYTES > end), Fault.REGISTER_INDEX)
        return self._wave.address + offset

    def finish(self) -> None:
        for note, lanes in self._out_of_range.items():
            with when(lanes.get() != 0):
                self.handler.tally(note, lanes.get())
        for queue in QUEUES.get(self.shape.family, ()):
            store(self._wave.at("issued", queue), load(U64, self._wave.at("issued", queue)) + 1)
        self.handler.go_on()

    def bail_unless(self, condition: Bool) -> None:
        if self.fast:
            with when(~condition, likely=False):
                if self.instruments.journal:
                    self.handler.worker["journal_cursor"] = self._journalled
                self.handler.run(self._record, "general")

    def fail_if(self, condition: Bool, fault: Fault) -> None:
        self.handler.suspend_if(condition, Status.FAULTED, fault=fault.value)

    def _slot(self, name: str) -> U32:
        return self._record.slot(self._slots[name])

    def address_of(self, role: str) -> U64:
        return self._indexed[role] if role in self._indexed else self.handler.in_wave(self._slots[role])

    def read(self, role: str, kind: type[V], dword: int = 0) -> V:
        operand = self.shape.operands[role]
        if operand.kind in _DERIVED_FROM:
            is_set = (self.scalar(_DERIVED_FROM[operand.kind], U64) == 0) & (dword == 0)
            return is_set.to(U64 if kind.bits == 64 else U32).view(kind)
        address = self.address_of(role)
        if operand.kind == "scalar":
            return load(kind, address + 4 * dword)
        address += REGISTER_BYTES * dword
        if kind.bits == 32:
            return load(kind, address, LANES)
        return join(load(U32, address, LANES), load(U32, address + REGISTER_BYTES, LANES)).view(kind)

    def write(self, role: str, value: Value, dword: int = 0, mask: U64 | None = None) -> None:
        address = self.address_of(role)
        if self.shape.operands[role].kind == "scalar":
            store(address + 4 * dword, value[0])
            return
        dwords = split(value.view(U64)) if value.bits == 64 else [value.view(U32)]
        for index, bits in enumerate(dwords, dword):
            written = self.scalar(EXEC, U64) if mask is None else mask
            current().store_lanes(address + REGISTER_BYTES * index, bits.spread(LANES), written)

    def immediate(self, name: str) -> I32:
        return self._slot(name).view(I32)

    def _checked(self, number: int | U32, bits: int) -> U64:
        if isinstance(number, U32):
            self.fail_if(number > _SCALAR_REGISTERS - bits // 32, Fault.REGISTER_INDEX)
        return self.handler.scalar_address(number)

    def scalar(self, number: int | U32, kind: type[V]) -> V:
        return load(kind, self._checked(number, kind.bits))

    def set_scalar(self, number: int | U32, value: Value) -> None:
        store(self._checked(number, value.bits), value)

    def number_of(self, role: str) -> U32:
        return self._slot(role) >> 2

    def mode(self) -> U32:
        return self._wave["mode"].to(U32)

    def set_mode(self, mode: U32) -> None:
        self._wave["mode"] = mode.to(U64)

    def identity(self) -> tuple[U32, U32]:
        return self.handler.worker["group"].to(U32), self._wave["number"].to(U32)

    def lds_size(self) -> U32:
        return self._wave["lds_size"].to(U32)

    def clock(self) -> U64:
        return self.handler.clock()

    def next_address(self) -> U64:
        return self._slot("next").to(U64) + IMAGE_ADDRESS

    def branch(self, condition: Bool | None = None) -> None:
        if condition is None:
            self.handler.go_to(self.immediate("distance"))
            return
        self.journal(Access.BRANCH, condition.to(U64), U64.of(0), in_lds=False, size=0)
        with when(condition):
            self.branch()

    def jump(self, address: U64) -> None:
        """`jumps` has the first dword of code, their count, and for each the index of its first record or -1."""
        table, offset = self._wave["jumps"], address - IMAGE_ADDRESS
        dword = (offset >> 2 | offset << 62) - load(U32, table).to(U64)  # a misaligned address becomes a huge one
        self.handler.suspend_if(dword >= load(U32, table + 4).to(U64), Status.BAD_JUMP, fault_address=address)
        index = load(I32, table + 8 + dword * 4)
        self.handler.suspend_if(index < 0, Status.BAD_JUMP, fault_address=address)
        self.handler.go_to(index - self.immediate("index"))

    def end(self) -> None:
        self._wave["counted"] += 1
        self.handler.suspend(Status.ENDED)

    def barrier(self) -> None:
        self.handler.suspend(Status.AT_BARRIER, self._record.neighbour(1))

    def sleep(self) -> None:
        self.handler.suspend(Status.YIELDED, self._record.neighbour(1))

    def idle(self, wait_states: U32) -> None:
        self._wave["idle"] += wait_states.to(U64)

    def wait(self, vmcnt: U32, lgkmcnt: U32) -> None:
        """A wait for LDS ends the turn. That keeps waves roughly abreast, as tuned kernels expect of hardware."""
        lds_done = self._wave.at("done", Queue.LDS)
        before = load(U64, lds_done)
        for queue in Queue:
            count = (vmcnt if queue in (Queue.VECTOR, Queue.FLAT_VECTOR) else lgkmcnt).to(U64)
            issued, done = (load(U64, self._wave.at(name, queue)) for name in ("issued", "done"))
            covered = (
                done.max(issued.sub_saturating(count)) if queue in MOST_PENDING else select(count == 0, issued, done)
            )
            store(self._wave.at("done", queue), covered)
        with when(load(U64, lds_done) != before):
            self.sleep()

    def await_turn(self) -> None:
        """Global atomics happen in workgroup order, so that every run gives the same bits."""
        self.handler.suspend_if(self.handler.worker["in_turn"] == 0, Status.OUT_OF_TURN)

    def out_of_range(self, lanes: U64, by_soffset: U64) -> None:
        if self.instruments.range_notes:
            for note, mask in zip(_RANGE_NOTES, (lanes, by_soffset), strict=True):
                self._out_of_range[note].set(mask)

    def journal(self, access: Access, mask: U64, addresses: U64, in_lds: bool, size: int) -> Fields | None:
        if not self.instruments.journal:
            return None
        worker = self.handler.worker
        entry = Fields(JOURNAL_ENTRY, worker["journal_cursor"])
        worker["journal_cursor"] = entry.neighbour(1).address
        entry.set(site=self._record["site"], wave=self._wave["number"], access=access)
        entry.set(in_lds=in_lds, size=size, mask=mask, is_first=(entry.address == self._journalled).to(U64))
        store(entry.at("addresses"), select(mask.lanes(), addresses, 0))
        return entry


def emit_instruction(handler: Handler, signature: Signature, mode: Mode, instruments: Instruments, fast: bool) -> None:
    definition = find_definition(signature.name, signature.family)
    assert definition is not None
    machine = WaveMachine(handler, signature, mode, instruments, fast)
    if mode & Mode.VSKIP and not signature.family.startswith(("SOP", "SMEM")):
        handler.go_on()
        return
    machine.prepare()
    definition.run(machine)
    machine.finish()
