"""The serialised messages in ROS 2 bags: MCAP files, SQLite files, and folders of either."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from brachis.errors import BrachisError, InputError
from brachis.extras import require

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MOST_MESSAGE_BYTES = 2**28


class Message(NamedTuple):
    """One CDR-encoded message, and when it was logged, in nanoseconds."""

    topic: str
    type: str
    logged: int
    data: bytes


def messages(path: Path, types: Collection[str]) -> list[Message]:
    """Every message of these types. A folder's files are read whatever counts it states."""
    found: list[Message] = []
    for file in _storage_files(path) if path.is_dir() else [path]:
        with damage(f"The bag file {file.name}"):
            stored = _sqlite if file.suffix.lower() == ".db3" else _mcap
            found += (one._replace(data=_expanded(one.data)) for one in stored(file, types))
    return found


@contextmanager
def damage(what: str) -> Iterator[None]:
    """The ROS libraries report damage with errors of many unrelated kinds."""
    try:
        yield
    except BrachisError:
        raise
    except Exception as error:
        detail = f"{type(error).__name__}: {error}".rstrip(": ")
        raise InputError(f"{what} is damaged or cut short ({detail[:200]}).") from None


def _storage_files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in (".mcap", ".db3"))
    if not files and any(folder.glob("*.zstd")):
        raise InputError("Its files are compressed whole. Unpack them first: zstd -d *.zstd")
    if not files:
        raise InputError("It is a folder, but not a ROS 2 bag: it holds no .mcap or .db3 file.")
    index = folder / "metadata.yaml"
    if not index.is_file():
        if len({re.sub("_[0-9]+$", "", file.stem) for file in files}) > 1:
            raise InputError("It holds files of several bags and no metadata.yaml. Name one file.")
        return files
    with damage("Its metadata.yaml"):
        from brachis.io.yaml_file import read_yaml

        listed = read_yaml(index)["rosbag2_bagfile_information"]["relative_file_paths"]
        names = {Path(name).name.removesuffix(".zstd") for name in listed}
    missing = sorted(names - {file.name for file in files})
    if missing and len(files) < len(names):
        raise InputError(f"Its metadata.yaml lists {missing[0]}, which is missing.")
    return files if missing else [file for file in files if file.name in names]


def _mcap(path: Path, types: Collection[str]) -> Iterator[Message]:
    reading = require("mcap.reader", "ros")
    with path.open("rb") as file:
        reader = reading.make_reader(file, validate_crcs=True)
        summary, topics = reader.get_summary(), None
        if summary and summary.channels and summary.schemas:
            wanted = {key for key, schema in summary.schemas.items() if schema.name in types}
            topics = [one.topic for one in summary.channels.values() if one.schema_id in wanted]
        for schema, channel, message in reader.iter_messages(topics, log_time_order=False):
            if schema and schema.name in types:
                if channel.message_encoding != "cdr":
                    raise InputError(f"{channel.topic} is in {channel.message_encoding}, not CDR.")
                yield Message(channel.topic, schema.name, message.log_time, message.data)


def _sqlite(path: Path, types: Collection[str]) -> Iterator[Message]:
    # Without `immutable`, opening a bag leaves journal files beside it; with it, one is ignored.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        kinds = dict(database.execute("SELECT name, type FROM sqlite_master"))
        if (kinds.get("topics"), kinds.get("messages")) != ("table", "table"):
            raise InputError(f"{path.name} lacks a bag's tables of topics and messages.")
        query = (
            "SELECT name, type, timestamp, data FROM messages JOIN topics ON topic_id = topics.id "
            f"WHERE type IN ({', '.join('?' * len(types))})"
        )
        yield from map(Message._make, database.execute(query, list(types)))


def _expanded(data: bytes) -> bytes:
    if not data.startswith(ZSTD_MAGIC):
        return data
    return (
        require("zstandard", "ros").ZstdDecompressor().stream_reader(data).read(MOST_MESSAGE_BYTES)
    )
