import math
from functools import reduce

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from host.errors import InputError
from host.formats import Reading, read_recording
from host.formats.projection import to_degrees

MARCH_FIRST = 1_772_323_200  # 2026


def first_position(recording):
    return to_degrees(recording.x[0], recording.y[0], recording.origin)


def track(name, *points):
    cells = (
        f'<trkpt lat="{lat}" lon="13"><time>2026-03-01T00:00:{second:02}Z</time></trkpt>'
        for second, lat in points
    )
    return f"<trk><name>{name}</name><trkseg>{''.join(cells)}</trkseg></trk>"


def gpx(*parts):
    return f'<?xml version="1.0"?>\n<gpx version="1.1">{"".join(parts)}</gpx>'


def test_a_gpx_file_is_one_walker_with_no_waypoints_or_repeats(read):
    waypoint = '<wpt lat="1" lon="1"><time>2026-03-01T00:00:00Z</time></wpt>'
    legs = track("up", (0, 46), (1, 46.1), (1, 46.2)), track("down", (1, 46.1), (5, 46))
    recording = read(gpx(waypoint, *legs), "ann.gpx")
    assert recording.subject.names == ("ann",)
    assert (recording.t - MARCH_FIRST).tolist() == [0, 1, 5]
    assert recording.stamps[2] == b"2026-03-01T00:00:05Z"
    assert recording.y[1] == pytest.approx(11115, abs=1)


def test_tracks_at_the_same_time_are_different_walkers(read):
    both = gpx(track("ann", (0, 46), (9, 46)), track("bob", (1, 46.1), (8, 46.1)))
    assert read(both, "all.gpx").subject.text().tolist() == ["ann", "bob", "bob", "ann"]


def test_teams_that_leave_one_place_in_turn_are_different_walkers(read):
    both = gpx(track("a", (0, 46), (40, 46)), track("b", (1, 46), (59, 46)))
    both = both.replace("00:00:40", "00:10:00").replace("00:00:01", "00:08:00")
    assert read(both.replace("00:00:59", "00:20:00")).subject.names == ("a", "b")


def test_files_of_one_name_go_by_their_folders(save):
    files = [save(gpx(track("", (0, 46))), f"{who}/track.gpx") for who in ("ann", "bob")]
    assert read_recording(iter(files)).subject.names == ("ann/track", "bob/track")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gpx('<trk><trkseg><trkpt lat="1" lon="1"/></trkseg></trk>'), "no position with a time"),
        (gpx(track("a", *[(0, 46)] * 60)), "times are of no use"),
        ('<?xml version="1.0"?><kml/>', "no track with times"),
        ("$GPRMC,,V,,,,,,,,,,N*53\n", "no position with a time"),
        (b"ULG\x03\0\0", "version 4, 5 or 6"),
        ("ULG5\n(show 1 ((b) 1 up 0 0))", "line 2"),
        (b"\x89MCAP0\r\n and no more", "has no topic"),
    ],
)
def test_a_useless_log_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "log.mcap")


def sentence(content):
    return f"${content}*{reduce(int.__xor__, content.encode()):02X}\r\n"


def rmc(clock, day="010326", talker="GN", status="A"):
    return sentence(f"{talker}RMC,{clock},{status},1230.000,N,04515.000,W,0.0,,{day},,,A")


def gga(clock):
    return sentence(f"GPGGA,{clock},1230.000,N,04515.000,W,1,09,1.0,565.2,M,0.0,M,,")


@pytest.mark.parametrize("talker", ["GP", "GL", "GA", "GB", "BD"])
def test_any_talker_gives_a_fix(read, talker):
    assert first_position(read(rmc("120000.00", talker=talker))) == pytest.approx((12.5, -45.25))


def test_damaged_and_failed_sentences_give_no_fix(read):
    spoilt = [
        "$GPGGA,120000.00,1230.0*65\n",
        rmc("120001").replace("1230", "1231"),
        rmc("120002")[:-12] + "\n",
        rmc("120003", status="V"),
        rmc("120004", talker="PG"),
    ]
    log = "".join(spoilt).encode() + b"\xff$GPGGA,1200" + (rmc("120005") + gga("120005")).encode()
    recording = read(log)
    assert (recording.t.tolist(), recording.z.tolist()) == ([MARCH_FIRST + 43205], [565.2])


def test_dates_spread_to_sentences_without_one(read):
    log = gga("235959") + rmc("000001") + gga("000002") + gga("075959") + rmc("080000", "050326")
    seconds = [-1, 1, 2, 4 * 86400 + 28799, 4 * 86400 + 28800]
    assert (read(log).t - MARCH_FIRST).tolist() == seconds
    assert read(gga("235959") + gga("000001")).t.tolist() == [86399, 86401]


def test_a_game_log_is_turned_y_up_and_counts_frames(read):
    players = "((l 7) 0 0x1 -10.5 4.25 0.2 0 15 -30 (v h 120)) ((r 1) 0 0 3 -37 0 0 0 0 (v h 90))"
    log = (
        "ULG6\n(server_param (simulator_step 50))\n" + f"(show 41 ((b) 1.5 -2 0 0) {players})\n" * 2
    )
    recording = read(log)
    assert (recording.subject.names, recording.squads) == (("ball", "left07"), ("", "left"))
    assert (recording.t.tolist(), recording.format) == ([0, 0, 0.05, 0.05], "rcg")
    assert (recording.y[:2].tolist(), recording.heading[1]) == ([2, -4.25], -15)


TYPES = get_typestore(Stores.LATEST)


def message(kind, *fields):
    return next(c for name, c in TYPES.types.items() if name.endswith(f"/{kind}"))(*fields)


def header(second, frame):
    return message("Header", message("Time", second, 0), frame)


def facing(degrees):
    half = math.radians(degrees) / 2
    return message("Quaternion", 0, 0, math.sin(half), math.cos(half))


def pose(second, frame, x, degrees=0):
    place = message("Pose", message("Point", x, 0, 0), facing(degrees))
    return message("PoseStamped", header(second, frame), place)


def transform(second, parent, child, x, degrees=0):
    motion = message("Transform", message("Vector3", x, 0, 0), facing(degrees))
    return message(
        "TFMessage", [message("TransformStamped", header(second, parent), child, motion)]
    )


def satellite_fix(second, status):
    state = message("NavSatStatus", status, 1)
    return message("NavSatFix", header(second, "gps"), state, 46.0, 13.0, 0.0, np.zeros(9), 0)


@pytest.fixture(params=[StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def bag(request, tmp_path):
    def write(topics):
        with Writer(tmp_path / "run", version=9, storage_plugin=request.param) as writer:
            for topic, messages in topics.items():
                kind = messages[0].__msgtype__
                connection = writer.add_connection(topic, kind, typestore=TYPES)
                for second, content in enumerate(messages, 100):
                    writer.write(connection, second * 10**9, TYPES.serialize_cdr(content, kind))
        return tmp_path / "run"

    return write


def test_several_robots_are_read_in_the_frame_that_they_share(bag):
    path = bag(
        {
            "/r1/odom": [pose(second, "odom", 0) for second in (1, 2, 3)],
            "/r1/amcl_pose": [pose(1, "map", 5, 90)],
            "/vicon/r2/pose": [pose(2, "map", 7)],
            "/r2/goal_pose": [pose(second, "map", 99) for second in (1, 2, 3)],
        }
    )
    recording = read_recording(path)
    assert recording.subject.names == ("r1", "r2")
    assert (recording.t.tolist(), recording.x.tolist()) == ([1, 2], [5, 7])
    assert recording.heading == pytest.approx([90, 0])
    assert len(read_recording(path, Reading(topics=["r1/odom"]))) == 3
    with pytest.raises(InputError, match=r"no topic /r3.*/r1/odom"):
        read_recording(path, Reading(topics=["/r3"]))


def test_robots_that_each_count_from_their_own_start_are_refused(bag):
    with pytest.raises(InputError, match="their own start"):
        read_recording(bag({f"/r{n}/odom": [pose(1, "odom", 0)] for n in (1, 2)}))


def test_a_sensors_odometry_is_no_second_robot(bag):
    path = bag({topic: [pose(1, "odom", 0)] for topic in ("/odom", "/camera/odom")})
    assert read_recording(path).subject.names == ("run",)


def test_satellite_fixes_come_first_and_failed_ones_are_left_out(bag):
    fixes = [satellite_fix(1, -1), satellite_fix(2, 0)]
    recording = read_recording(bag({"/gps/fix": fixes, "/odom": [pose(1, "odom", 0)] * 5}))
    assert (recording.subject.names, recording.t.tolist()) == (("run",), [2])
    assert recording.origin == (46, 13)


def test_empty_header_times_give_way_to_recording_times(bag):
    recording = read_recording(bag({"/pose": [pose(0, "map", x) for x in (1, 2, 3)]}))
    assert recording.t.tolist() == [100, 101, 102]


def test_a_bag_whose_recorder_was_killed_gives_what_is_whole(bag, caplog):
    path = bag({"/pose": [pose(n + 1, "map", n + 0.5) for n in range(200)]})
    (path / "metadata.yaml").unlink()
    (file,) = path.iterdir()
    if file.suffix == ".mcap":
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    recording = read_recording(path)
    assert 50 < len(recording) <= 200
    assert recording.x.tolist() == [n + 0.5 for n in range(len(recording))]
    assert ("not finished" in caplog.text) == (file.suffix == ".mcap")


def test_transforms_are_chained_to_the_map(bag):
    links = [
        transform(1, "odom", "base_link", 1),
        transform(2, "map", "odom", 10, 90),
        transform(3, "odom", "base_link", 2, 10),
        transform(3, "base_link", "wheel", 1),
    ]
    recording = read_recording(bag({"/tf": links}))
    assert [*recording.x, *recording.y, *recording.heading] == pytest.approx([10, 2, 100])


@pytest.mark.parametrize(
    ("name", "rows", "time", "position"),
    [
        ("gpx/cerknicko-jezero.gpx", 296, "2010-08-05T14:23:59", (45.772175, 14.357659)),
        ("gpx/korita-zbevnica.gpx", 513, "2010-10-03T09:36:30", (45.452596, 14.018194)),
        ("gpx/gpx_garmin_extensions.gpx", 8, "2008-08-20T07:04:48", (51.506172, -0.035187)),
        ("nmea/backfilldate.nmea", 500, "2019-03-08T23:56:00", (50.2246, 17.174617)),
        ("nmea/beidou-bd.log", 5, "2015-02-25T07:41:55.799", (31.24795, 121.587438)),
        ("nmea/ch-4711.log", 7, "2009-12-05T13:56:51.997", (55.717213, 37.411997)),
        ("nmea/humminbird-M37.log", 24, "2006-09-16T19:41:01", (44.435217, -71.675993)),
        ("nmea/april6_2019.log", 2, "1999-08-22T00:02:31.099", (48.483342, 0.366692)),
        ("nmea/telit-pls83-w.log", 10, "2025-09-04T04:35:39", (43.55317, 1.460306)),
        ("ros2/navsatfix_mcap", 3001, "2025-08-06T14:40:01.043", (50.358813, 7.54028)),
    ],
)
def test_real_logs(shared, name, rows, time, position):
    recording = read_recording(shared / "data/formats" / name)
    assert len(recording) == rows
    assert recording.milliseconds[0] == np.datetime64(time, "ms").astype(int)
    assert first_position(recording) == pytest.approx(position, abs=1e-6)


def test_a_real_robots_transforms_agree_with_its_localisation(shared):
    path = shared / "data/formats/ros2/nav2_turtlebot.mcap"
    chained, stated = (read_recording(path, Reading(topics=[t])) for t in ("/tf", "/amcl_pose"))
    error = np.hypot(
        np.interp(stated.t, chained.t, chained.x) - stated.x,
        np.interp(stated.t, chained.t, chained.y) - stated.y,
    )
    assert len(stated) == 135
    assert np.median(error) < 0.1


def test_a_real_game_log_agrees_with_its_table(shared):
    log = read_recording(shared / "data/soccer/match-1-opening.rcg.gz")
    table = read_recording(shared / "data/soccer/match-1.csv.gz")[: len(log)]
    assert log.subject.text().tolist() == table.subject.text().tolist()
    np.testing.assert_allclose([log.t, log.x, log.y], [table.t, table.x, table.y], atol=0.011)
