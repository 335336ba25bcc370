"""Keeps the labeller's process running. Apart, it can neither delay nor crash the intake."""

import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

RESTART_AFTER = 2.0  # seconds


class LabellerProcess:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self.folder, self.say = folder, say
        self.warm = threading.Event()
        self.fault: str | None = "the labeller is starting"
        self._stopped = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self.process = self._start()
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        while self._keeper.is_alive():
            self.process.kill()  # which is as safe as any other way
            self._keeper.join(0.1)

    def _start(self) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-P", "-m", "host.live.labelling", str(self.folder)]
        pipe = subprocess.PIPE
        # In a group of its own it is spared Ctrl-C, and ends when the host closes the pipe.
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0)

    def _keep(self) -> None:
        while True:
            with self.process as process:
                assert process.stdout
                for line in process.stdout:
                    self.fault = line.decode(errors="replace").strip() or None
                    self.warm.set()
                    if self.fault:
                        self.say(f"Positions are still stored, but {self.fault}.")
            self.fault = "the labeller has stopped"
            self.warm.clear()
            if not self._stopped.is_set():
                self.say("The labeller stopped, and will start again. Positions are still stored.")
            if self._stopped.wait(RESTART_AFTER):
                return
            self.process = self._start()
