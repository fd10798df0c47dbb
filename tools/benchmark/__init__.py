"""Measures the emulator's speed: `python -m cdna_emu.tools.benchmark`."""
