"""The opcode table, and the bytes of each instruction in both directions."""
