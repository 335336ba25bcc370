"""The labeller's saved state, in a file of its own: at a large site it is tens of megabytes."""

import struct
import threading
import zlib
from contextlib import suppress
from pathlib import Path

_HEAD = struct.Struct("<qqqI")  # the time, the two counts of `version`, and a checksum


class Snapshots:
    """`version` tells a state that still fits the site from one that does not."""

    def __init__(self, folder: Path, version: tuple[int, int] = (0, 0)) -> None:
        self.path, self.version = folder / "snapshot", version
        self._draft = folder / "snapshot.new"
        self._writer: threading.Thread | None = None

    def load(self, latest: int) -> bytes | None:
        """The state, if it is whole and fits, and is of a time no later than this."""
        with suppress(FileNotFoundError, struct.error), self.path.open("rb") as file:
            time, *version, checksum = _HEAD.unpack(file.read(_HEAD.size))
            if time <= latest and tuple(version) == self.version:
                state = file.read()
                if zlib.crc32(state) == checksum:
                    return state
        self.delete()
        return None

    def store(self, time: int, state: bytes) -> None:
        """Write in the background, so that no tick waits for the disk."""
        self.wait()
        self._writer = threading.Thread(target=self._write, args=(time, state))
        self._writer.start()

    def wait(self) -> None:
        if self._writer:
            self._writer.join()

    def delete(self) -> None:
        self.wait()
        self._draft.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def _write(self, time: int, state: bytes) -> None:
        try:
            self._draft.touch(0o600)
            with self._draft.open("wb") as file:
                file.writelines([_HEAD.pack(time, *self.version, zlib.crc32(state)), state])
            self._draft.replace(self.path)
        except OSError:  # a full disk, which positions need more; the last snapshot still serves
            self._draft.unlink(missing_ok=True)
