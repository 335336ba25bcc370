"""An MCAP file whose recorder was killed has no index, and the reader of bags needs one."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from host.errors import need

MAGIC = b"\x89MCAP0\r\n"
# A chunk's opcode; its length, times, size and checksum; no compression; its records' length.
PLAIN_CHUNK, CHUNK_HEADER = re.compile(rb"(?s)\x06.{36}\0{4}.{8}"), 49
LARGEST_CHUNK = 1 << 26


def is_unfinished(path: Path) -> bool:
    with path.open("rb") as file:
        starts = file.read(len(MAGIC)) == MAGIC
        file.seek(max(len(MAGIC), path.stat().st_size - len(MAGIC)))
        return starts and file.read() != MAGIC


def recover(path: Path, copy: Path, is_wanted: Callable[[str], bool]) -> None:
    """Write the whole messages of the wanted types to a finished file."""
    records, writing = need("mcap.records", "ros"), need("mcap.writer", "ros")
    schemas: dict[int, int] = {}  # from the old ids to the new
    channels: dict[int, int] = {}
    with path.open("rb") as file, copy.open("wb") as output:
        writer = writing.Writer(output, compression=writing.CompressionType.NONE)
        writer.start(profile="ros2")
        for record in _records(file, path.stat().st_size):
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


def _records(file: IO[bytes], size: int) -> Iterator[Any]:
    """Up to the damage, and then those in a last chunk that was cut short, unless compressed."""
    reading = need("mcap.stream_reader", "ros")
    whole = 0
    with suppress(Exception):  # damage surfaces from zstd, struct and the library alike
        for record in reading.StreamReader(file, record_size_limit=size + LARGEST_CHUNK).records:
            whole = file.tell()
            yield record
    file.seek(whole)
    if PLAIN_CHUNK.fullmatch(file.read(CHUNK_HEADER)):
        with suppress(Exception):
            yield from reading.StreamReader(file, skip_magic=True, record_size_limit=size).records
