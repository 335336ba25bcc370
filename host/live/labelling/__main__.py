"""The labeller's process. It ends when its input closes.

It prints an empty line whenever it starts to work, and else a line that says why it cannot.
"""

import gc
import logging
import os
import sqlite3
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from host.errors import InputError

if TYPE_CHECKING:
    from host.live.site import Site

REST = 0.02  # seconds
AFTER_A_FAULT = 1.0


def main(folder: str) -> None:
    threading.Thread(target=_end_with_the_host, daemon=True).start()  # before the slow imports
    logging.disable(logging.WARNING)  # the host has given those about landmarks
    from host.live.labelling.labeller import Labeller
    from host.live.site import Site

    with Site(folder) as site, site.open_labels() as labels:
        with suppress(InputError):  # a model may refuse subjects that have no squad
            _compile(site)
        gc.freeze()  # else each full collection walks through every library, and delays a tick
        labeller, told = Labeller(site, labels), ""
        print(flush=True)
        while True:
            try:
                is_busy = labeller.work()
                fault = told if is_busy and not labeller.present else ""
            except (sqlite3.OperationalError, OSError, InputError) as error:
                is_busy, fault = False, f"the labeller cannot go on: {error}".replace("\n", " ")
            if fault != told:
                print(told := fault, flush=True)
            if not is_busy:
                time.sleep(AFTER_A_FAULT if fault else REST)


def _end_with_the_host() -> None:
    os.read(0, 1)
    os._exit(0)


def _compile(site: "Site") -> None:
    """Run the site's engine on two made-up subjects, so that no tick waits for the compiler."""
    from host.pipeline import build_engine

    engine = build_engine(site.setup(), site.options())
    pair = [engine.enrol("a"), engine.enrol("b")]
    for now in 0, engine.tick:
        engine.add_fixes(pair, now, [0.0, 1.0], 0.0)
        engine.advance(now)
    engine.finish()


main(sys.argv[1])
