"""Checkpoints of the labeller's engine, to go back to. They are sparser the older they are.

Each is a file named by its time. At a large site one is tens of megabytes.
"""

import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


class Snapshots:
    """`generation` is that of the labels. A checkpoint of any other fails its checksum."""

    def __init__(self, folder: Path, generation: int = 0) -> None:
        self.folder, self.generation = folder, generation
        self._draft = folder / "snapshot.new"
        self._writer: threading.Thread | None = None

    def times(self) -> list[int]:
        """Oldest first."""
        endings = (path.suffix[1:] for path in self.folder.glob("snapshot.*"))
        return sorted(int(ending) for ending in endings if ending.isdecimal())

    def load(self, time: int) -> bytes | None:
        """None if it is gone or damaged."""
        with suppress(OSError), self._path(time).open("rb") as file:
            checksum, state = file.read(4), file.read()
            if checksum == self._checksum(state):
                return state
        return None

    def store(self, time: int, state: bytes) -> None:
        """Write in the background, so that no tick waits for the disk.

        The draft exists when this returns, so an erasure that comes later will delete it.
        """
        self.wait()
        with suppress(OSError):
            self._draft.touch(0o600)
            draft = self._draft.open("wb")
            self._writer = threading.Thread(target=self._write, args=(draft, time, state))
            self._writer.start()

    def wait(self) -> None:
        if self._writer:
            self._writer.join()

    def discard(self, time: int) -> None:
        self._path(time).unlink(missing_ok=True)

    def discard_all(self) -> None:
        self.wait()
        self._draft.unlink(missing_ok=True)  # first, since it may be about to take another name
        for path in self.folder.glob("snapshot*"):
            path.unlink(missing_ok=True)

    def _write(self, draft: BinaryIO, time: int, state: bytes) -> None:
        try:
            with draft:
                draft.writelines([self._checksum(state), state])
            self._draft.replace(self._path(time))
            self._thin()
        except OSError:  # a full disk, which positions need more; older checkpoints still serve
            self._draft.unlink(missing_ok=True)

    def _thin(self) -> None:
        """Drop one whose neighbours are no further apart than the later of them is old.

        So a replay is at most twice as long as it need be, and a day leaves about 25 checkpoints.
        """
        times = self.times()
        for before, time, after in zip(times, times[1:], times[2:], strict=False):
            if after - before <= times[-1] - after:
                return self.discard(time)

    def _path(self, time: int) -> Path:
        return self.folder / f"snapshot.{time}"

    def _checksum(self, state: bytes) -> bytes:
        return zlib.crc32(state, self.generation).to_bytes(4)
