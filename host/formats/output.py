"""Output files that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from host.errors import InputError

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
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary file to write, which takes the place of `path` if all goes well.

    Positions are private, so a new file is its owner's alone. An old one keeps its mode.
    """
    check_output(path)
    target = Path(path)
    is_stream = target.exists() and not target.is_file()  # such as /dev/stdout
    if not is_stream:
        target = target.resolve()
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".", dir=None if is_stream else target.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror} ({target.parent})") from error

    with scratch as folder:
        temporary = Path(folder, Path(path).name)
        yield temporary
        if is_stream:
            with temporary.open("rb") as written, target.open("wb") as stream:
                shutil.copyfileobj(written, stream)
        else:
            temporary.chmod(target.stat().st_mode if target.exists() else 0o600)
            temporary.replace(target)
