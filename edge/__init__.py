"""What runs on a board. It imports only MicroPython's built-ins, and runs unchanged on a host."""

# MicroPython's compiler folds `NAME = const(1)` by its spelling; a host only needs the value back.
const = int
TYPE_CHECKING = False
