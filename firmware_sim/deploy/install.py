"""Put a bundle's files on a board, over mpremote, or in a folder."""

import contextlib
import hashlib
import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from edge.firmware import SETTINGS, SOS
from firmware_sim.deploy.bundle import MAIN
from host.errors import InputError

_BYTECODE_VERSION = 6
_CHUNK = 1024
_PROBE = """
import gc, sys
def _has(module, name):
    try:
        return hasattr(__import__(module), name)
    except ImportError:
        return False
gc.collect()
"""


class Traits(NamedTuple):
    """What a connected board says of itself."""

    machine: str
    is_computer: bool  # MicroPython as a program, which shares the computer's network
    heap: int
    has_wifi: bool
    has_ulab: bool


class BadCopy(Exception):
    """A file that read back differently. The text is its path."""


class Repl:
    def __init__(self, transport: Any, port: str) -> None:
        self._transport = transport
        self.port = port

    def traits(self) -> Traits:
        ask = self._transport.eval
        self._transport.exec(_PROBE)
        if ask("getattr(sys.implementation, '_mpy', 0)") & 0xFF != _BYTECODE_VERSION:
            raise InputError(f"the board on {self.port} needs MicroPython 1.19 or a later 1.x")
        for needed in ("hashlib", "sha256"), ("os", "urandom"), ("json", "load"):
            if not ask(f"_has{needed}"):
                raise InputError(f"the MicroPython on {self.port} lacks {'.'.join(needed)}")
        return Traits(
            ask("getattr(sys.implementation, '_machine', sys.platform)"),
            ask("sys.platform") in ("linux", "darwin", "win32"),
            ask("gc.mem_free() + gc.mem_alloc()"),
            ask("_has('network', 'WLAN')"),
            ask("_has('ulab', 'numpy')"),
        )

    def read(self, path: str) -> bytes | None:
        exists = self._transport.fs_exists(path)
        return bytes(self._transport.fs_readfile(path)) if exists else None

    def has_own_main(self) -> bool:
        """A main.py of nothing but comments, as a pyboard comes with, is nobody's."""
        main = self.read("main.py") or b""
        code = [line for line in main.splitlines() if line.strip()[:1] not in (b"", b"#")]
        return main != MAIN and bool(code)

    def install(self, files: Mapping[str, bytes], advance: Callable[[], None]) -> None:
        """Copy every file aside, and have the board read it back. Only then is any put in place."""
        transport = self._transport
        for path in files:
            if path.endswith(".mpy") and transport.fs_exists(source := path[:-3] + "py"):
                raise InputError(f"{source} on the board would hide the compiled one: remove it")
        if not transport.fs_isdir("edge"):
            transport.fs_mkdir("edge")
        for path, data in files.items():
            transport.fs_writefile(f"{path}.new", data, _CHUNK)
            if transport.fs_hashfile(f"{path}.new", "sha256") != hashlib.sha256(data).digest():
                raise BadCopy(path)
            advance()
        for path in files:
            transport.exec(f"import os\nos.rename('{path}.new', '{path}')")
        if transport.fs_exists(SOS):  # it is not the new wearer's
            transport.fs_rmfile(SOS)
        if "main.py" not in files and self.read("main.py") == MAIN:
            transport.fs_rmfile("main.py")  # ours, and a library has no receiver for it


@contextlib.contextmanager
def connected(port: str) -> Iterator[Repl]:
    """Stop what the board is running. It is not reset, as that would end a MicroPython program."""
    try:
        transport = SerialTransport(port, timeout=10)
    except (TransportError, ValueError) as error:
        raise InputError(f"cannot open {port}: `mpremote devs` lists the ports") from error
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # mpremote prints whatever it heard
            transport.enter_raw_repl(soft_reset=False, timeout_overall=5)
        yield Repl(transport, port)
        transport.exit_raw_repl()
    except TransportExecError as error:
        cause = error.error_output.strip().splitlines()[-1]
        raise InputError(f"the board on {port} reported {cause}") from error
    except TransportError as error:
        raise InputError(f"no MicroPython answers on {port} ({error})") from error
    finally:
        with contextlib.suppress(OSError):
            transport.close()


def check_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way: a bundle needs a new or empty folder")
    if not folder.resolve().parent.is_dir():
        raise InputError(f"cannot write {folder}: there is no folder {folder.parent}")


def write_folder(files: Mapping[str, bytes], folder: Path) -> None:
    """Whole or not at all, and for its owner alone, since it holds a key."""
    folder = folder.resolve()
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        bundle = Path(scratch, "bundle")
        bundle.mkdir(mode=0o700)
        (bundle / "edge").mkdir()
        for path, data in files.items():
            (bundle / path).write_bytes(data)
        (bundle / SETTINGS).chmod(0o600)
        if folder.exists():
            folder.rmdir()
        bundle.rename(folder)
