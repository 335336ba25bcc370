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
from dataclasses import replace
from typing import TYPE_CHECKING

from host.errors import InputError

if TYPE_CHECKING:
    from host.live.site import Site

REST = 0.02  # seconds
AFTER_A_FAULT = 1.0
_TRIAL_PLAN = """
party = [{name = "p", members = ["a", "b"], base = "x", due = 20}]
task = [
    {name = "search", party = "p", at = "x", covers = 0.5, width = 2},
    {name = "wait", at = "x", lasts = 5, size = [3, 4]},
]
"""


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
    """Take two made-up subjects through a plan, so that no tick waits for the compiler."""
    from host.pipeline import build_engine
    from host.recording import Landmark
    from host.watching import Entry

    setup, area = site.setup(), Landmark(5, 0, ((0, -9), (0, 9), (9, 9), (9, -9)))
    engine = build_engine(replace(setup, landmarks=setup.landmarks | {"x": area}), site.options())
    pair = [engine.enrol("a"), engine.enrol("b")]
    plan = {"text": _TRIAL_PLAN, "parties": {"p": ["a", "b"]}}
    engine.add_entries([Entry(0, "plan", None, plan), Entry(0, "start", None, {})])
    for second in range(30):
        engine.add_fixes(pair, 1000 * second, second / 2, [0.0, 1.0])
    engine.advance(30_000)
    engine.finish()


main(sys.argv[1])
