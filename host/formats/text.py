"""Users' files as bytes and text, within limits, and their names as they are meant."""

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from host.errors import InputError
from host.formats.notices import note
from host.formats.notices import printable as printable

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_DOCUMENT_LENGTH = 16_000_000
MAX_LOG_BYTES = 200_000_000  # of a format that is held in memory whole
MAX_GROWTH = 100  # times its size, to which a compressed file may unpack ...
ALWAYS_UNPACKED = 16_000_000  # ... once it is past this many bytes
FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)[-+=@\t\r]")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # as Excel and Notepad save text
SAMPLE_BYTES = 1 << 20


class _Unzipped(io.RawIOBase):
    """A gzip file's content, up to the limit."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._content, self._path = gzip.GzipFile(fileobj=file), path
        self._limit = _unpacked_limit(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._content.readinto1(buffer)
        except EOFError:
            note(f"{self._path}: the gzip file is cut short; what it holds is read")
            return 0
        if self._content.tell() > self._limit:
            raise _too_compressed(self._path)
        return count


def _unpacked_limit(path: Path) -> int:
    return max(ALWAYS_UNPACKED, MAX_GROWTH * path.stat().st_size)


def _too_compressed(path: Path) -> InputError:
    return InputError(f"{path} unpacks to more than the limit of {MAX_GROWTH} times its size")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or gzipped file. What goes wrong in reading it is an InputError."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe: give a file")
    try:
        with path.open("rb") as file:
            is_gzip = file.peek().startswith(b"\x1f\x8b")
            yield cast(IO[bytes], io.BufferedReader(_Unzipped(file, path))) if is_gzip else file
    except (zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error})") from error
    except UnicodeDecodeError as error:
        message = f'{path} is not UTF-8 text: save it as UTF-8 (in Excel, "CSV UTF-8")'
        raise InputError(message) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_bytes(path: Path, limit: int = MAX_LOG_BYTES) -> bytes:
    with opened(path) as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes for its format")
    return content


def is_archive(path: Path) -> bool:
    with opened(path) as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def archive(path: Path, limit: int | None = None) -> Iterator["ZipFile"]:
    """A ZIP file, such as a workbook. No member gives more bytes than it declares."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as zipped:
            size = sum(member.file_size for member in zipped.infolist())
            if size > _unpacked_limit(path):
                raise _too_compressed(path)
            if limit and size > limit:
                raise InputError(f"{path} unpacks to more than the limit of {limit:,} bytes")
            yield zipped
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{path} cannot be read as a spreadsheet or KMZ: {error}") from error


@contextmanager
def opened_text(path: Path, skip: int = 0) -> Iterator[IO[str]]:
    """The text after the first `skip` lines, with one kind of line end."""
    with opened(path) as file, io.TextIOWrapper(file, _encoding(path)) as text:
        for _ in range(skip):
            text.readline()
        yield text


def _encoding(path: Path) -> str:
    with opened(path) as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    if not sample.isascii():  # which spares most files the import
        from charset_normalizer import from_bytes

        fits = {m.encoding for m in from_bytes(sample, cp_isolation=ENCODINGS, threshold=10)}
        if "utf_16" in fits:
            return "utf-16"
        if fits == {"cp1252"}:
            note(f"{path} is not UTF-8, so it is read as Windows-1252")
            return "cp1252"
    return "utf-8-sig"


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
    return printable(unicodedata.normalize("NFC", name.strip()))


def guard(name: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. `-3` is no formula."""
    return f"'{name}" if FORMULA.match(name) else name


def unguard(name: str) -> str:
    return name[1:] if name.startswith("'") and (FORMULA.match(name) or name == "'NA") else name
