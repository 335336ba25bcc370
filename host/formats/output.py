"""Output files that appear whole or not at all."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from host.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, others: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a place that cannot be written or that is taken."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file to write")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if any(target.resolve() == Path(other).resolve() for other in others):
        raise InputError(f"{path} is also an input or another output: write to another file")


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder that is removed afterwards, also when the process is told to end."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    # Unhandled, these end the process with no cleaning up. Only the main thread can handle them.
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in fatal if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        with tempfile.TemporaryDirectory(prefix=".teamcue-", dir=parent) as folder:
            yield Path(folder)
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary file to write, which takes the place of `path` if all goes well.

    Positions are private, so a new file is its owner's alone. An old one keeps its mode.
    """
    check_output(path)
    target = Path(path)
    is_stream = target.exists() and not target.is_file()  # such as /dev/stdout
    if not is_stream:
        target = target.resolve()
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder(None if is_stream else target.parent))
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror} ({target.parent})") from error
        temporary = folder / Path(path).name
        yield temporary
        if is_stream:
            with temporary.open("rb") as written, target.open("wb") as stream:
                shutil.copyfileobj(written, stream)
        else:
            temporary.chmod(target.stat().st_mode if target.exists() else 0o600)
            temporary.replace(target)


def save_figure(figure: "Figure", path: Path) -> None:
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=110)
