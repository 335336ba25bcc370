import json
import random
from datetime import date, datetime, timedelta

import pytest

from edge.nmea import DEGREE, Parser
from firmware_sim.walks import sentence
from host.formats.receivers import accuracy_of

GOOD = b"$GNRMC,120000.00,A,1230.000,N,04515.000,E,0.0,,010326,,,A*6E"
TEXT = GOOD[1:-3].decode()
DAY = (date(2026, 3, 1) - date(1970, 1, 1)).days
FIX = [12 * 3600000, 12.5 * DEGREE, 45.25 * DEGREE, DAY, -1, 0, -1]
GGA = "GPGGA,120000.00,1230.000,N,04515.000,E,1,08,0.9,,M,,M,,"
LOGS = {
    "april6_2019": 2,
    "beidou-bd": 5,
    "ch-4711": 7,
    "humminbird-M37": 24,
    "mr-350p": 14,
    "navika-100-fix": 20,
    "telit-he910": 187,
    "telit-pls83-w": 10,
    "ublox-neo-m9n-nmea": 61,
}


def parse(data, size=10**9):
    parser = Parser()
    fixes = [fix for at in range(0, len(data), size) for fix in parser.feed(data[at : at + size])]
    return fixes, parser.errors


@pytest.mark.parametrize("talker", ["GN", "GP", "GL", "GA", "GB", "BD"])
def test_any_talker(talker):
    assert parse(sentence(talker + TEXT[2:])) == ([FIX], 0)


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_a_spliced_sentence_costs_one_error_however_it_is_cut(size):
    assert parse(b"\xff$GPGGA,1200" + GOOD + b"\r\n\xff", size) == ([FIX], 1)


@pytest.mark.parametrize(
    "bad",
    [
        b"$GPGGA,120000.00,1230.0*65\r\n",
        GOOD.replace(b"1230", b"1231"),
        GOOD[:-3] + b"\r\n",
        GOOD[:-2] + b"\xff\xff",
        b"$" + b"9" * 5000,
        *(
            sentence(TEXT.replace(old, new))
            for old, new in [
                ("1230.000", "9130.000"),
                ("1230.000", "1275.000"),
                ("1230.000", "-1230.00"),
                ("1230.000", ""),
                (",N,", ",E,"),
                ("120000", "250000"),
            ]
        ),
    ],
)
def test_a_bad_sentence_is_counted_and_the_next_is_read(bad):
    assert parse(bad + GOOD) == ([FIX], 1)


@pytest.mark.parametrize(
    "text",
    [
        "PG" + TEXT[2:],
        TEXT.replace(",A,1230", ",V,1230"),
        "GPGGA,120000.00,1230.000,N,04515.000,E,0,00,,,M,,M,,",
        GGA.replace(",1,08,0.9", ",6,00,99.9"),
        GGA.replace(",1,08", ",8,08"),
        GGA.replace("0.9", "25"),
        TEXT[:-1] + "E",
        "GNGNS,120000.00,1230.000,N,04515.000,E,NNN,00,,,,,",
        "GPGGA,120000.00,0000.000,N,00000.000,E,1,05,,,M,,M,,",
    ],
)
def test_no_fix_and_makers_sentences_are_passed_over(text):
    assert parse(sentence(text)) == ([], 0)


@pytest.mark.parametrize("order", [1, -1])
def test_the_sentences_of_a_moment_make_one_fix_and_any_can_veto_it(order):
    rmc, data = TEXT.replace("0.0,,", "2.5,87.6,"), b""
    for second, quality in enumerate("1126"):
        for text in [rmc, GGA.replace(",1,08", f",{quality},08")][::order]:
            data += sentence(text.replace("120000", f"12000{second}"))
    fixes, errors = parse(data)
    assert (len(fixes), errors) == (3, 0)
    assert fixes[1:] == [
        [FIX[0] + 1000 * n, *FIX[1:4], dm, 250, 88] for n, dm in ((1, 45), (2, 23))
    ]


def test_a_moments_quality_stands_for_five_seconds():
    data = sentence(GGA.replace(",1,08", ",6,08"))
    data += b"".join(sentence(TEXT.replace("120000", f"12000{n}")) for n in range(9))
    assert [fix[0] - FIX[0] for fix in parse(data)[0]] == [6000, 7000, 8000]


@pytest.mark.parametrize("quality", [1, 2, 3, 4, 5, 9])
def test_accuracy_is_reckoned_as_for_a_file(quality):
    (fix,), _ = parse(sentence(GGA.replace(",1,08,0.9", f",{quality},08,4.0")))
    assert fix[4] / 10 == pytest.approx(accuracy_of(4.0, quality))


def test_every_date():
    for days in range(0, 36525, 13):
        day = date(1980, 1, 1) + timedelta(days)
        (fix,), _ = parse(sentence(TEXT.replace("010326", f"{day:%d%m%y}")))
        assert fix[3] == (day - date(1970, 1, 1)).days


def test_noise_raises_nothing_and_reads_the_same_in_any_pieces():
    rng = random.Random(0)
    data = bytearray().join(sentence(TEXT.replace(".00,A", f".{n:03},A")) for n in range(500))
    for _ in range(600):
        data[rng.randrange(len(data))] = rng.choice(b"$*,.\xff\x000-")
    fixes, errors = parse(bytes(data))
    assert len(fixes) > 100 < errors
    assert parse(bytes(data), 1) == parse(bytes(data), 13) == (fixes, errors)


@pytest.mark.parametrize("name", LOGS)
def test_real_receivers_agree_with_gpsd(shared, name):
    path = shared / "data" / "formats" / "nmea" / f"{name}.log"
    fixes, _ = parse(path.read_bytes(), 20)
    assert len({fix[0] for fix in fixes}) == LOGS[name]

    lines = path.with_suffix(".log.chk").read_text().splitlines()
    reports = [json.loads(line) for line in lines if '"TPV"' in line and '"lat"' in line]
    assert reports
    for report in reports:
        place = pytest.approx((report["lat"], report["lon"]), abs=1e-7)
        same = [fix for fix in fixes if (fix[1] / DEGREE, fix[2] / DEGREE) == place]
        if "time" in report:
            moment = round(datetime.fromisoformat(report["time"]).timestamp() * 1000)
            day, time = divmod(moment, 86400000)
            same = [fix for fix in same if fix[0] == time and fix[3] in (-1, day)]
        assert same, report
