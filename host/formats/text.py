"""Users' files as bytes and text, and their names as they are meant."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from host.errors import InputError

MAX_DOCUMENT_BYTES = 16_000_000
FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)[-+=@\t\r]")


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """The bytes of a plain or gzipped file. What goes wrong in reading it is an InputError."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe: give a file")
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error})") from error
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def not_utf8(path: Path) -> InputError:
    return InputError(f'{path} is not UTF-8 text: save it as UTF-8 (in Excel, "CSV UTF-8")')


def read_document(path: Path) -> str:
    """The text of a small file, such as landmarks or settings."""
    with opened(path) as file:
        content = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes")
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def tidy(name: str) -> str:
    """One spelling for names that look the same: no padding, and composed accents."""
    return unicodedata.normalize("NFC", name.strip())


def guard(name: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. `-3` is no formula."""
    return f"'{name}" if FORMULA.match(name) else name


def unguard(name: str) -> str:
    return name[1:] if name.startswith("'") and FORMULA.match(name) else name
