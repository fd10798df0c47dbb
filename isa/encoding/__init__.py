"""Single instructions: the opcode table, and the ways between bytes, `Instruction` and text."""
