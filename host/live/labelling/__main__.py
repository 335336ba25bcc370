"""The labeller's process. It prints a line once it is warm, and ends when its input closes."""

import os
import sqlite3
import sys
import threading
import time

REST = 0.02  # seconds
AFTER_A_FAULT = 2.0


def main(folder: str) -> None:
    threading.Thread(target=_end_with_the_host, daemon=True).start()  # before the slow imports
    from host.live.labelling.labeller import Labeller, Outdated
    from host.live.site import Site

    with Site(folder) as site, site.open_labels() as labels:
        _compile()
        print(flush=True)
        while True:
            try:
                labeller = Labeller(site, labels)
                while True:
                    if not labeller.work():
                        time.sleep(REST)
            except Outdated:
                continue
            except sqlite3.OperationalError:  # a full disk, which the host reports
                time.sleep(AFTER_A_FAULT)


def _end_with_the_host() -> None:
    os.read(0, 1)
    os._exit(0)


def _compile() -> None:
    from host.recognition.engine import Engine
    from host.recognition.model import load

    engine = Engine(load("field"))
    engine.add_fixes([engine.enrol("a"), engine.enrol("b")], 0, [0.0, 1.0], 0.0)
    engine.advance(0)


main(sys.argv[1])
