"""ROS bags: for each robot, the one topic that tells best where it is."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from host.errors import InputError, need
from host.formats.logs.gathering import LoggedFix, gather
from host.formats.logs.recovery import is_unfinished, recover
from host.formats.logs.transforms import Transforms, yaw
from host.formats.notices import note
from host.formats.output import scratch_folder
from host.formats.reading import Part, Request

POSITIONS = (
    "NavSatFix",
    "Odometry",
    "PoseWithCovarianceStamped",
    "PoseStamped",
    "Pose",
    "PointStamped",
    "TransformStamped",
)
KINDS = (*POSITIONS, "TFMessage")
NOT_A_POSITION = re.compile("goal|initial|target|cmd|command|setpoint|desired|clicked|waypoint")
# Words in topics that name a sensor or an estimator, and not a robot.
PLUMBING = re.compile(
    r"(?<![a-z])(odom|odometry|pose|stamped|position|fix|gps|gnss|navsat|rtk|ublox|filtered|raw"
    r"|local|global|amcl|ekf|slam|mavros|wheel|diff|drive|controller|sensors?|platform|base|link"
    r"|footprint|ground|truth|vrpn|vicon|mocap|client|node|model|current|estimated?|imu|tf)"
    r"(?![a-z])(_?\d+)?"
)
SAME_PLACE = 0.05  # metres


@dataclass
class TopicTrack:
    """The positions on one topic, or those of one frame on /tf."""

    topic: str
    robot: str
    frame: str
    kind: str  # of message
    fixes: list[LoggedFix] = field(default_factory=list)  # at the times of their headers
    recorded: list[float] = field(default_factory=list)

    @property
    def in_degrees(self) -> bool:
        return self.kind == "NavSatFix"

    @property
    def is_odometry(self) -> bool:
        """Measured from wherever the robot was switched on."""
        return "odom" in self.frame and not self.in_degrees


def read_bag(request: Request) -> Part:
    tracks = _tracks(request)
    asked = request.reading.topics
    chosen = tracks if asked else _best(tracks, request)
    if len({track.in_degrees for track in chosen}) > 1:
        raise InputError(f"{request.path}: choose topics in degrees or in metres, not both")
    if not asked and len(chosen) < len(tracks):
        used = ", ".join(f"{track.topic} (frame {track.frame})" for track in chosen)
        others = ", ".join(sorted({t.topic for t in tracks} - {t.topic for t in chosen}))
        note(f"{request.path}: read {used}. --topic chooses others: {others}")

    # Some drivers leave the header's time at zero.
    is_stamped = all(len({fix.t for fix in track.fixes}) * 2 > len(track.fixes) for track in chosen)
    robots = [track.robot for track in chosen]
    fixes = (
        LoggedFix(name, fix.t if is_stamped else recorded, *fix[2:])
        for track in chosen
        for name in [track.robot if robots.count(track.robot) == 1 else track.topic]
        for fix, recorded in zip(track.fixes, track.recorded, strict=True)
    )
    return gather(request, fixes, in_degrees=any(track.in_degrees for track in chosen))


def _best(tracks: list[TopicTrack], request: Request) -> list[TopicTrack]:
    """Satellite fixes, else the densest topic; but for several robots, a frame they share."""
    of_robot = defaultdict(list)
    is_unnamed = any(track.robot == request.subject for track in tracks)
    for track in [track for track in tracks if track.in_degrees] or tracks:
        if is_unnamed and track.is_odometry:  # /camera/odom beside /odom is the same robot
            track.robot = request.subject
        of_robot[track.robot].append(track)
    has_company = len(of_robot) > 1 or not request.alone

    def merit(track: TopicTrack) -> tuple[bool, bool, int]:
        return not (has_company and track.is_odometry), track.kind != "TFMessage", len(track.fixes)

    chosen = [max(rivals, key=merit) for rivals in of_robot.values()]
    at_zero = [t for t in chosen if t.is_odometry and math.hypot(*t.fixes[0][2:4]) < SAME_PLACE]
    if len(at_zero) > 1:
        raise InputError(
            f"{request.path}: {at_zero[0].topic} and {at_zero[1].topic} each count from their own "
            "start, so the robots cannot be compared. Record a map frame, or insist with --topic"
        )
    return chosen


def _tracks(request: Request) -> list[TopicTrack]:
    tracks: dict[tuple[str, str], TopicTrack] = {}
    transforms: dict[str, Transforms] = defaultdict(Transforms)  # robots may each have a /tf
    for topic, kind, recorded, message in _messages(request):
        if kind == "TFMessage":
            moved = list(transforms[topic.removesuffix("_static")].update(message.transforms))
            found = [] if topic.endswith("_static") else moved
        else:
            found = list(_position(kind, message))
        for header, frame, fix in found:
            key = topic, fix.subject
            if key not in tracks:
                robot = _robot(topic) or _robot(fix.subject) or request.subject
                tracks[key] = TopicTrack(topic, robot, frame, kind)
            track = tracks[key]
            if track.frame != frame and kind == "TFMessage":  # the map frame has appeared
                track = tracks[key] = TopicTrack(topic, track.robot, frame, kind)
            stamp = header.stamp.sec + header.stamp.nanosec / 1e9 if header else 0.0
            track.fixes.append(LoggedFix(fix.subject, stamp, *fix[2:]))
            track.recorded.append(recorded / 1e9)
    # Transforms also place wheels and sensors, so they only stand in for robots that topics know.
    robots = {track.robot for track in tracks.values() if track.kind != "TFMessage"}
    return [track for track in tracks.values() if not robots or track.robot in robots]


def _messages(request: Request) -> Iterator[tuple[str, str, int, Any]]:
    """The topic, type, recording time in nanoseconds and content of each message of use."""
    highlevel, typesys = (need(f"rosbags.{part}", "ros") for part in ("highlevel", "typesys"))
    path = request.path.parent if request.path.name == "metadata.yaml" else request.path
    try:
        types = typesys.get_typestore(typesys.Stores.LATEST)
        with (
            scratch_folder() as scratch,
            highlevel.AnyReader(_finished(path, scratch), default_typestore=types) as bag,
        ):
            for connection, recorded, data in bag.messages(_connections(bag, request)):
                message = bag.deserialize(data, connection.msgtype)
                yield connection.topic, _kind(connection), recorded, message
    except InputError:
        raise
    except Exception as error:  # damage surfaces from SQLite, zstd and the library alike
        raise InputError(f"{path} cannot be read as a ROS bag: {error}") from error


def _finished(path: Path, scratch: Path) -> list[Path]:
    """The bag. If its recorder was killed, its files, with mended copies of the unfinished ones."""
    files = sorted([*path.glob("*.mcap"), *path.glob("*.db3")]) if path.is_dir() else [path]
    unfinished = [file for file in files if is_unfinished(file)]
    if not unfinished and (path / "metadata.yaml").is_file():
        return [path]
    for file in unfinished:
        note(f"{file} was not finished; the messages that are whole are read")
        recover(file, scratch / f"{file.stem}.mcap", lambda name: name.endswith(KINDS))
    return [scratch / f"{file.stem}.mcap" if file in unfinished else file for file in files]


def _connections(bag: Any, request: Request) -> list[Any]:
    usable = [c for c in bag.connections if _kind(c) in KINDS]
    topics = sorted({connection.topic for connection in usable})
    asked = {"/" + topic.lstrip("/") for topic in request.reading.topics}
    if asked:
        asked |= {f"{topic}_static" for topic in asked}
        wanted = [c for c in usable if "/" + c.topic.lstrip("/") in asked]
    else:
        wanted = [c for c in usable if not NOT_A_POSITION.search(c.topic)]
    if not wanted:
        which = " or ".join(request.reading.topics) or "of type " + ", ".join(POSITIONS)
        raise InputError(
            f"{request.path} has no topic {which}. With positions: {', '.join(topics) or 'none'}"
        )
    return wanted


def _kind(connection: Any) -> str:
    return str(connection.msgtype).rpartition("/")[2]


def _position(kind: str, message: Any) -> Iterator[tuple[Any, str, LoggedFix]]:
    """The header, the frame and the fix, unless it failed."""
    header = getattr(message, "header", None)
    frame = header.frame_id if header else ""
    if kind == "NavSatFix":
        if message.status.status >= 0:
            # The root mean square of the horizontal error. A type of 0 means that it is unknown.
            east, north = message.position_covariance[[0, 4]]
            accuracy = math.sqrt(max(east + north, 0)) if message.position_covariance_type else 0
            place = message.longitude, message.latitude, message.altitude
            yield header, frame, LoggedFix("", 0, *place, accuracy=accuracy)
        return
    if kind == "PointStamped":
        point, heading = message.point, math.nan
    elif kind == "TransformStamped":
        point, heading = message.transform.translation, yaw(message.transform.rotation)
    else:
        while hasattr(message, "pose"):
            message = message.pose
        point, heading = message.position, yaw(message.orientation)
    yield header, frame, LoggedFix("", 0, point.x, point.y, point.z, math.degrees(heading))


def _robot(topic: str) -> str:
    """`r1` for /r1/odom, /r1_pose and /vicon/r1/pose; nothing for /gps/fix."""
    names = (PLUMBING.sub("", segment).strip("_") for segment in topic.split("/"))
    return next((name for name in names if name not in ("", "robot")), "")
