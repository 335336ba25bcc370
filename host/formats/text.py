"""Users' files as bytes and text, and their names as they are meant."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, cast

from host.errors import InputError

MAX_DOCUMENT_LENGTH = 16_000_000
FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)[-+=@\t\r]")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or gzipped file. What goes wrong in reading it is an InputError."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe: give a file")
    try:
        with path.open("rb") as file:
            is_gzip = file.peek().startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error})") from error
    except UnicodeDecodeError as error:
        message = f'{path} is not UTF-8 text: save it as UTF-8 (in Excel, "CSV UTF-8")'
        raise InputError(message) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@contextmanager
def opened_text(path: Path, skip: int = 0) -> Iterator[IO[str]]:
    """The text after the first `skip` lines, with one kind of line end."""
    with opened(path) as file, TextIOWrapper(file, "utf-8-sig") as text:
        for _ in range(skip):
            text.readline()
        yield text


def read_document(path: Path) -> str:
    """The text of a small file, such as landmarks or settings."""
    with opened_text(path) as file:
        text = file.read(MAX_DOCUMENT_LENGTH + 1)
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(f"{path} is longer than the limit of {MAX_DOCUMENT_LENGTH:,} characters")
    # Text pasted from a page or a word processor has no-break spaces.
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def tidy(name: str) -> str:
    """One spelling for names that look the same: no padding, and composed accents."""
    return unicodedata.normalize("NFC", name.strip())


def guard(name: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. `-3` is no formula."""
    return f"'{name}" if FORMULA.match(name) else name


def unguard(name: str) -> str:
    return name[1:] if name.startswith("'") and FORMULA.match(name) else name
