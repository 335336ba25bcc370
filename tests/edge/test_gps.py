import math
import random

import numpy as np
import pytest

from edge.gps import Gps, project
from edge.nmea import DEGREE
from firmware_sim.deploy.bundle import fit_projection
from firmware_sim.walks import sentence, sentences
from host.errors import InputError
from host.formats.projection import to_degrees

MIDNIGHT = 1772409600000


class Sink:
    def __init__(self, origin=(0, 140), unit=0.1):
        self.fixes, self.offset, self.now = [], None, 2**30 - 1500
        self.gps = Gps(self, fit_projection(origin, unit), unit, lambda: self.now % 2**30)

    def feed(self, x, y, heading, tick, *measures):
        self.fixes.append((tick, x, y))
        self.measures = measures

    def date(self, unix):
        self.offset = unix - self.fixes[-1][0]

    def hear(self, *moments):
        for moment in moments:
            self.now += 1013
            self.gps.feed(sentences(moment, 0.001, 140))
        return [(time - self.fixes[0][0]) % 2**30 for time, _, _ in self.fixes]


@pytest.mark.parametrize("origin", [(0, 0), (46.5, 7.9), (-33, -179.99), (65, 180), (78.2, 15.6)])
def test_positions_agree_with_the_hosts_projection_for_30_km(origin):
    rng, weights = random.Random(0), fit_projection(origin, 0.01)
    for _ in range(300):
        x, y = rng.uniform(-21000, 21000), rng.uniform(-21000, 21000)
        lat, lon = (round(angle * DEGREE) for angle in to_degrees(x, y, origin))
        assert math.dist(project(weights, lat, lon), (x * 100, y * 100)) < 5
        single = [*weights[:2], *map(np.float32, weights[2:])]  # as on a board
        assert math.dist(project(single, lat, lon), (x * 100, y * 100)) < 5


def test_a_site_at_a_pole_is_refused():
    with pytest.raises(InputError, match="pole"):
        fit_projection((89.9, 0), 0.1)


def test_longitudes_that_a_single_float_confuses_stay_apart():
    sink = Sink(unit=0.01)
    sink.gps.feed(sentences(0, 0, 140.000001) + sentences(1000, 0, 140.000006))
    assert abs(sink.fixes[1][1] - sink.fixes[0][1] - 56) <= 1


def test_fixes_keep_the_receivers_time_across_midnight():
    sink = Sink()
    assert sink.hear(MIDNIGHT - 1000, MIDNIGHT, MIDNIGHT + 1000) == [0, 1000, 2000]
    assert sink.fixes[2][0] + sink.offset == MIDNIGHT + 1000
    assert sink.measures == (45, 12, 6)  # 4.5 m, and 2.34 knots at 78 degrees from north


def test_a_small_step_back_is_waited_out():
    assert Sink().hear(9000, 10000, 8000, 10000, 11000) == [0, 1000, 2000]


def test_a_wild_time_is_bridged_by_the_boards_clock():
    sink = Sink()
    assert sink.hear(*(MIDNIGHT + t for t in (9000, 5 * 3600000, 11000, 12000))) == [
        0,
        1013,
        2026,
        3026,
    ]
    assert sink.fixes[-1][0] + sink.offset == MIDNIGHT + 12000


def test_a_receiver_that_gives_no_date_states_none():
    sink = Sink()
    sink.gps.feed(sentence("GPGGA,120000,0000.000,N,14000.000,E,1,05,,,M,,M,,"))
    assert ([fix[1:] for fix in sink.fixes], sink.offset) == ([(0, 0)], None)
