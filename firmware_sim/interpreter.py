"""A real 32-bit MicroPython: its WebAssembly build, run by wasmtime, which counts instructions."""

import ast
import struct
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import wasmtime
from mpremote.romfs import VfsRomWriter

from firmware_sim.toolchain import interpreter_path

_FUEL_A_CALL = 10**11
_FIRST_HEAP = 1 << 20  # it grows, but never for one block that is larger than all of it
_MAX_MEMORY = 1 << 28
_MAX_OUTPUT = 1 << 26
_PAGE = 1 << 16
_NO_SUCH_FILE = -44

# Modules on a ROM file system would run in place and hide their size. This one copies them, as
# a board's flash does. What is written to it is thrown away.
_MOUNT = """
import gc, io, os, sys, vfs
class Flash:
    def mount(self, *_): pass
    def chdir(self, path): pass
    def stat(self, path): return rom.stat(path)
    def open(self, path, mode):
        if "w" in mode: return io.StringIO()
        with rom.open(path, mode) as file:
            return io.BytesIO(file.read()) if "b" in mode else io.StringIO(file.read())
rom = [system for system, point in vfs.mount() if point == "/rom"][0]
vfs.mount(Flash(), "/flash")
os.chdir("/flash")
sys.path[:] = ["/flash"]
gc.threshold(-1)
"""


class DeviceError(Exception):
    """An exception in the interpreter. The text is its traceback."""


class Endless(DeviceError):
    """Code that used up its fuel."""


class MicroPython:
    """An interpreter that can import `files`, which are named by paths such as "edge/cues.mpy".

    Its heap grows as needed, and garbage is collected only by `live_bytes`.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        engine, module, trampolines = _compiled()
        self._store = store = wasmtime.Store(engine)
        store.set_fuel(_FUEL_A_CALL)
        self._output = bytearray()
        self.fuel = 0  # what the latest `run` used
        self.laps: list[int] = []  # what it had left at each of its calls of `time.ticks_ms`

        helper = wasmtime.Instance(store, trampolines, []).exports(store)
        imports = [
            helper.get(str(wanted.name)) or self._host_function(wanted) for wanted in module.imports
        ]
        self._exports: Any = wasmtime.Instance(store, module, imports).exports(store)
        self._memory: Any = self._exports["memory"]
        _link(store, helper, self._exports)

        image = _rom_image(files)
        self._call("emscripten_stack_init")
        self._call("__wasm_call_ctors")
        self._call("mp_js_register_romfs", self._copy_in(image), len(image))
        self._call("mp_js_init", 8192, _FIRST_HEAP)
        self._call("proxy_c_init")
        self.run(_MOUNT)

    def run(self, source: str, fuel: int = _FUEL_A_CALL) -> str:
        """Execute statements, and give what they printed."""
        code = source.encode()
        address, result = self._copy_in(code), self._copy_in(bytes(12))
        self._output.clear()
        self.laps = []
        self._store.set_fuel(fuel)
        try:
            self._call("mp_js_do_exec", address, len(code), result)
        except wasmtime.Trap as trap:
            if trap.trap_code == wasmtime.TrapCode.OUT_OF_FUEL:
                raise Endless("it does not return") from trap
            raise DeviceError(f"the interpreter stopped: {trap.trap_code}") from trap
        self.fuel = fuel - self._store.get_fuel()
        self._store.set_fuel(_FUEL_A_CALL)
        kind, length, text = struct.unpack("<iII", self._read(result, 12))
        self._call("free", address)
        self._call("free", result)
        if kind == -1:
            raise DeviceError(self._read(text, length).decode().partition("\x04")[2].strip())
        return self._output.decode(errors="replace")

    def evaluate(self, expression: str) -> Any:
        """The value of an expression, if it prints as a Python literal."""
        return ast.literal_eval(self.run(f"print(repr({expression}))").splitlines()[-1])

    def live_bytes(self) -> int:
        """The heap in use after a collection, which happens only once its call has returned."""
        self.run("gc.collect()")
        return int(self.evaluate("gc.mem_alloc()"))

    def _call(self, name: str, *arguments: int) -> Any:
        return self._exports[name](self._store, *arguments)

    def _read(self, address: int, size: int) -> bytearray:
        return bytearray(self._memory.read(self._store, address, address + size))

    def _copy_in(self, data: bytes) -> int:
        address: int = self._call("malloc", len(data) + 1)
        self._memory.write(self._store, data + b"\0", address)
        return address

    def _host_function(self, wanted: Any) -> wasmtime.Func:
        """Output and memory work. There are no files, clock or JavaScript."""
        real: dict[str, Callable[..., int]] = {
            "fd_write": self._write,
            "emscripten_resize_heap": self._grow,
            "mp_js_ticks_ms": self._lap,
        }
        results = [str(result) for result in wanted.type.results]
        failure = _NO_SUCH_FILE if wanted.name.startswith("__syscall") else 0
        answer = None if not results else 0.0 if results == ["f64"] else failure
        return wasmtime.Func(self._store, wanted.type, real.get(wanted.name, lambda *_: answer))

    def _lap(self) -> int:
        self.laps.append(self._store.get_fuel())
        return 0

    def _write(self, _file: int, vectors: int, count: int, written: int) -> int:
        pieces = struct.iter_unpack("<II", self._read(vectors, 8 * count))
        text = b"".join(self._read(address, size) for address, size in pieces)
        if len(self._output) < _MAX_OUTPUT:
            self._output += text
        self._memory.write(self._store, struct.pack("<I", len(text)), written)
        return 0

    def _grow(self, size: int) -> int:
        if not 0 < size <= _MAX_MEMORY:
            return 0
        self._memory.grow(self._store, -(-size // _PAGE) - self._memory.size(self._store))
        return 1


# Emscripten's setjmp needs these, and `_link` puts them in the trampolines' own table.
_SUPPORT = ("emscripten_stack_get_current", "_emscripten_stack_restore", "setThrew")


@cache
def _compiled() -> tuple[wasmtime.Engine, wasmtime.Module, wasmtime.Module]:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.wasm_exceptions = True
    config.cache = True
    engine = wasmtime.Engine(config)
    module = wasmtime.Module.from_file(engine, str(interpreter_path()))
    names = [str(wanted.name) for wanted in module.imports]
    invokers = "".join(_invoker(name) for name in names if name.startswith("invoke_"))
    trampolines = f"""(module
        (table $code (export "code") 0 funcref)
        (table $support (export "support") {len(_SUPPORT)} funcref)
        (tag $longjmp)
        (func (export "_emscripten_throw_longjmp") (throw $longjmp))
        {invokers})"""
    return engine, module, wasmtime.Module(engine, trampolines)


def _invoker(name: str) -> str:
    """A function that calls the one that its first argument names, and catches a longjmp."""
    signature = name.removeprefix("invoke_")
    returned, taken = signature[0], signature[1:]
    parameters = "(param i32)" * len(taken)
    result, nothing = ("(result i32)", "(i32.const 0)") if returned == "i" else ("", "")
    arguments = "".join(f"(local.get {index + 1})" for index in range(len(taken)))
    return f"""(func (export "{name}") (param i32) {parameters} {result} (local $stack i32)
        (local.set $stack (call_indirect $support (result i32) (i32.const 0)))
        (block $caught (try_table (catch $longjmp $caught)
            (return (call_indirect $code {parameters} {result} {arguments} (local.get 0)))))
        (call_indirect $support (param i32) (local.get $stack) (i32.const 1))
        (call_indirect $support (param i32 i32) (i32.const 1) (i32.const 0) (i32.const 2))
        {nothing})"""


def _link(store: wasmtime.Store, helper: Any, exports: Any) -> None:
    for index, name in enumerate(_SUPPORT):
        helper["support"].set(store, index, exports[name])
    table = exports["__indirect_function_table"]
    helper["code"].grow(store, table.size(store), None)
    for index in range(1, table.size(store)):
        helper["code"].set(store, index, table.get(store, index))


def _rom_image(files: Mapping[str, bytes]) -> bytes:
    writer = VfsRomWriter()

    def add(files: Mapping[str, bytes]) -> None:
        folders: dict[str, dict[str, bytes]] = {}
        for path, data in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = data
            else:
                writer.mkfile(name, data)
        for name, inner in folders.items():
            writer.opendir(name)
            add(inner)
            writer.closedir()

    add(files)
    return bytes(writer.finalise())
