"""Rebuilds a launch's state from nothing but its events."""

from collections import defaultdict

import numpy as np

from cdna_emu.engine.state import POISON
from cdna_emu.isa.instruction import Register


class Replay:
    """Fails as soon as an event's `before` or inputs are not what the earlier events left."""

    def __init__(self, launch):
        self.layout = launch.kernel.code(launch.plan()).layout
        self.memory = {buffer.address: buffer.data.copy() for buffer in launch.space.buffers.values()}
        self.lds = defaultdict(lambda: np.full(launch.lds_bytes // 4, POISON, np.uint32).view(np.uint8))
        self.waves = defaultdict(lambda: (np.full(512, POISON, np.uint32), np.full((512, 64), POISON, np.uint32)))
        self.steps = defaultdict(int)

    def register(self, event, register):
        scalars, vectors = self.waves[event.workgroup, event.wave]
        if register.file == "s":
            return scalars[register.first :][: register.dwords]
        return vectors[self.layout.vector_index(register) :][: register.dwords]

    def apply(self, event):
        self.steps[event.workgroup, event.wave] += 1
        assert event.step == self.steps[event.workgroup, event.wave], event
        for value in event.initial or ():
            self.register(event, value.where.register)[:] = value.bits
        assert int(self.register(event, Register("s", 126, 2)).view(np.uint64)[0]) == event.exec, event
        for value in event.reads:
            if value.name not in ("vccz", "execz") and not value.name.endswith(("_base", "_limit")):
                assert (self.register(event, value.where.register) == value.bits).all(), (event, value.name)
        for write in event.writes:
            assert (self.register(event, write.where.register) == write.before).all(), (event, write.name)
        for write in event.writes:
            self.register(event, write.where.register)[:] = write.after
        for access in event.accesses:
            if access.after is not None and access.buffer != "scratch":
                memory = self.lds[event.workgroup] if access.space == "lds" else self.memory[access.base]
                for address, data in zip(access.addresses.tolist(), access.after, strict=True):
                    memory[address - access.base :][: access.size] = data

    def check_wave(self, event, wave):
        """Against the emulator's own registers and LDS."""
        scalars, vectors = self.waves[event.workgroup, event.wave]
        numbers = [*range(104), 106, 107, 124, 126, 127, 253, len(wave.scalars) - 1]
        np.testing.assert_array_equal(scalars[numbers], wave.scalars[numbers])
        np.testing.assert_array_equal(vectors[: len(wave.vectors)], wave.vectors)
        np.testing.assert_array_equal(self.lds[event.workgroup], wave.lds)


def check_trace(launch):
    """Traces all of a launch, and compares with an untraced run and with a replay. Gives the count of events."""
    plain, replay = launch.on_copies(), Replay(launch)
    expected, trace, ended = plain.run(), launch.trace(), 0
    for event in trace:
        replay.apply(event)
        if event.mnemonic == "s_endpgm":
            replay.check_wave(event, trace.wave)
            ended += 1
    assert ended == launch.geometry.groups * launch.geometry.waves
    assert trace.finish() == expected
    assert sum(replay.steps.values()) == expected.instructions
    for region, buffer in launch.space.buffers.items():
        assert buffer.data.tobytes() == plain.space.buffers[region].data.tobytes(), buffer.name
        assert buffer.data.tobytes() == replay.memory[buffer.address].tobytes(), buffer.name
    return expected.instructions
