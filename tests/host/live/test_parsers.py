import json

import pytest

from host.live.protocols import cot, osmand, owntracks
from host.live.protocols.messages import MAX_MESSAGE, Report, milliseconds

NOON = 1772366400_000
EVENT = (
    b'<?xml version="1.0"?><event version="2.0" uid="unit1" type="a-f-G-U-C" how="m-g" '
    b'time="2026-03-01T12:00:00.0000001Z"><point lat="12.5" lon="45.25" ce="9999999.0"/>'
    b'<detail><track speed="5" course="90"/><__group name="Cyan"/></detail></event>'
)


def own(**fields):
    fix = {"_type": "location", "lat": 12.5, "lon": 45.25, "tst": NOON // 1000}
    return owntracks.parse(json.dumps(fix | fields).encode())


def traccar(speed=5, **fields):
    coords = {"latitude": 12.5, "longitude": 45.25, "speed": speed}
    location = {"timestamp": "2026-03-01T12:00:00.000Z", "coords": coords} | fields
    return osmand.parse(b"", json.dumps({"device_id": "a", "location": location}).encode())


def test_every_protocol_gives_the_same_fix_and_speed():
    form = b"id=a&lat=12.5&lon=45.25&timestamp=1772366400&speed=9.72"
    app = b"location=12.5,45.25&timestamp=1772366400000&speed=5&speed_unit=mps"
    forms = [osmand.parse(form, b""), osmand.parse(b"", form), osmand.parse(app, b"")]
    for report in [own(vel=18), traccar(), cot.parse(EVENT).report, *forms]:
        assert report[:3] == (12.5, 45.25, NOON)
        assert report.speed == pytest.approx(5, abs=0.01)


def test_an_unknown_or_broken_extra_does_not_cost_the_fix():
    assert traccar(speed=-1, battery={"level": -1}) == Report(12.5, 45.25, NOON)
    assert own(batt="full", vel=None) == Report(12.5, 45.25, NOON)
    assert cot.parse(EVENT).report.accuracy is None


@pytest.mark.parametrize(
    "stamp",
    [
        "1772366400",
        "1772366400000",
        1772366400.0,
        "2026-03-01 12:00:00",
        "2026-03-01T13:00:00+01:00",
        "2026-03-01T13:00:00 01:00",
        "2026-03-01T07:00:00.000-0500",
    ],
)
def test_times(stamp):
    assert milliseconds(stamp) == NOON


def test_heartbeats_and_cached_coordinates_are_no_fixes():
    assert own(t="p", batt=60) == Report(battery=60)
    assert traccar(event="heartbeat", battery={"level": 0.6}) == Report(battery=60)
    assert traccar(coords=None) == own(_type="transition") == owntracks.parse(b"") == Report()
    assert osmand.parse(b"lat=1&lon=2&valid=false", b"") == Report()
    assert cot.parse(EVENT.replace(b"a-f-G", b"b-m-p")).report == Report()


@pytest.mark.parametrize(
    ("parse", "body"),
    [
        (owntracks.parse, b'{"a":' + b"[" * 100_000),
        (owntracks.parse, b'{"_type":"location","lat":NaN,"lon":1,"tst":1}'),
        (owntracks.parse, b'{"_type":"location","lat":1,"lon":1}'),
        (owntracks.parse, b"{}" + b" " * MAX_MESSAGE),
        (lambda body: osmand.parse(body, b""), b"lat=1&lon=2&timestamp=inf"),
        (lambda body: osmand.parse(body, b""), b"a=1&" * 1000),
        (cot.parse, b'<!DOCTYPE event [<!ENTITY a "b">]>' + EVENT.partition(b"?>")[2]),
        (cot.parse, EVENT.replace(b"<detail>", b"<detail>" + b"<a>" * 1500 + b"</a>" * 1500)),
        (cot.parse, EVENT.replace(b"?>", b' encoding="nonsense"?>')),
    ],
    ids=range(9),
)
def test_refusals(parse, body):
    with pytest.raises(ValueError):
        parse(body)


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_a_stream_of_events_is_split_however_it_is_cut(size):
    stream, splitter = (EVENT + b"\n") * 3, cot.Splitter()
    chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
    found = [cot.parse(document) for chunk in chunks for document in splitter.feed(chunk)]
    assert found == [cot.parse(EVENT)] * 3


def test_course_and_accuracy_come_from_every_protocol():
    assert own(cog=90, acc=8)[5:7] == (8, 90)
    assert osmand.parse(b"lat=1&lon=2&bearing=90&hdop=2", b"")[5:7] == (10, 90)
    assert osmand.parse(b"lat=1&lon=2&hdop=8&speed_unit=mps", b"").accuracy == 8
    assert cot.parse(EVENT).report.course == 90


def test_an_sos_counts_whatever_comes_with_it():
    forms = [b"lat=1&lon=2&alarm=sos", b"lat=x&alarm=SOS", b"valid=0&alarm=sos"]
    reports = [osmand.parse(form, b"") for form in forms]
    reports += [traccar(alarm="sos"), traccar(extras={"alarm": "sos"}, timestamp="soon")]
    assert [report.alarm for report in reports] == ["sos"] * 5
    assert traccar(extras={"alarm": "lowBattery"}).alarm is traccar(extras="alarm").alarm is None


def test_a_tak_emergency_is_its_senders():
    emergency = EVENT.replace(b"a-f-G-U-C", b"b-a-o-tbl").replace(b"unit1", b"555-9-1-1")
    detail = b'<detail><link uid="unit1"/><emergency type="911 Alert">Kite</emergency>'
    event = cot.parse(emergency.replace(b"<detail>", detail))
    assert (event.sender, event.report.alarm, event.report.text) == ("unit1", "sos", "911 Alert")
    cancelled = cot.parse(emergency.replace(b"-tbl", b"-can"))
    assert (cancelled.sender, cancelled.report.alarm) == ("555", "sos_withdrawn")


def test_protobuf_gives_what_xml_does_however_a_stream_is_cut():
    import takproto

    times = b'time="2026-03-01T12:00:00Z"'
    document = EVENT.replace(b'time="2026-03-01T12:00:00.0000001Z"', times)
    mesh, stream = (
        bytes(takproto.xml2proto(document, form))
        for form in (takproto.TAKProtoVer.MESH, takproto.TAKProtoVer.STREAM)
    )
    splitter, sent = cot.Splitter(), stream + document + b"\n" + stream
    found = [one for byte in sent for one in splitter.feed(bytes([byte]))]
    assert found == cot.Splitter().feed(sent) == [stream, document, stream]
    assert {cot.parse(one) for one in [mesh, *found]} == {cot.parse(EVENT)}
    with pytest.raises(ValueError, match="not a TAK message"):
        cot.parse(mesh[:-3])


def test_what_is_sent_to_tak_is_well_formed_whatever_the_name():
    assert cot.parse(cot.event("u", "a-f-G", 0, 1, remarks="<\uffff\x1b")).uid == "u"
