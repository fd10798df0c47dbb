"""How much a source file or code object may ask for. Each limit is far above what real kernels need."""

FILE_BYTES = 256 << 20
IMAGE_BYTES = 256 << 20  # all loaded sections, with the gaps between them
SECTIONS = 1 << 16
NESTING_DEPTH = 100  # of macro calls, repeats and includes together
EXPANDED_LINES = 1_000_000  # that macros, repeats and includes produce
EXPANDED_CHARACTERS = 64 << 20
KERNEL_INSTRUCTIONS = 1_000_000  # that one kernel can reach
LINE_CHARACTERS = 1 << 20
METADATA_DEPTH = 32
