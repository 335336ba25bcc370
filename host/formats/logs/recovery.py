"""An MCAP file whose recorder was killed has no index, and the reader of bags needs one."""

from collections.abc import Callable
from pathlib import Path

from host.errors import need

MAGIC = b"\x89MCAP0\r\n"


def is_unfinished(path: Path) -> bool:
    with path.open("rb") as file:
        starts = file.read(len(MAGIC)) == MAGIC
        file.seek(max(len(MAGIC), path.stat().st_size - len(MAGIC)))
        return starts and file.read() != MAGIC


def recover(path: Path, copy: Path, is_wanted: Callable[[str], bool]) -> None:
    """Write the whole messages of the wanted types to a finished file."""
    records, reading, writing = (
        need(f"mcap.{part}", "ros") for part in ("records", "stream_reader", "writer")
    )
    schemas: dict[int, int] = {}  # from the old ids to the new
    channels: dict[int, int] = {}
    with path.open("rb") as file, copy.open("wb") as output:
        writer = writing.Writer(output, compression=writing.CompressionType.NONE)
        writer.start(profile="ros2")
        stream = reading.StreamReader(file, record_size_limit=path.stat().st_size).records
        while True:
            try:
                record = next(stream)
            except Exception:  # the end, or damage, which surfaces from zstd and struct too
                break
            if isinstance(record, records.Message) and record.channel_id in channels:
                channel = channels[record.channel_id]
                writer.add_message(channel, record.log_time, record.data, record.publish_time)
            elif isinstance(record, records.Schema) and is_wanted(record.name):
                if record.id not in schemas:
                    definition = record.name, record.encoding, record.data
                    schemas[record.id] = writer.register_schema(*definition)
            elif isinstance(record, records.Channel) and record.schema_id in schemas:
                topic = record.topic, record.message_encoding, schemas[record.schema_id]
                if record.id not in channels:
                    channels[record.id] = writer.register_channel(*topic, record.metadata)
        writer.finish()
