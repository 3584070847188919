"""Recordings for tests, written with the upstream libraries or by hand, and so with none of Reins' code."""

import json
import struct

import numpy as np
from mcap.writer import Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START_NS = 1_750_000_000 * 10**9
FORMATS = ["ros1", "SQLITE3", "MCAP"]
STORES = {1: get_typestore(Stores.ROS1_NOETIC), 2: get_typestore(Stores.ROS2_HUMBLE)}


def build(store, name, given):
    """A message from nested dicts. What is left out is zero or empty."""

    def value(kind, detail, given):
        if kind.name == "NAME":
            return build(store, detail, given or {})
        if kind.name == "BASE":
            return given if given is not None else "" if detail[0] == "string" else 0
        (item_kind, item), count = detail
        items = given if given is not None else [None] * (count if kind.name == "ARRAY" else 0)
        values = [value(item_kind, item, each) for each in items]
        return np.array(values, item[0]) if item_kind.name == "BASE" and item[0] != "string" else values

    fields = store.fielddefs[name][1]
    assert given.keys() <= dict(fields).keys()
    return store.types[name](*(value(*kind, given.get(field)) for field, kind in fields))


def write_ros(path, form, messages, start_ns=START_NS):
    """Each message is its seconds, its topic, its type and a dict. Gives the path of the bag."""
    store = STORES[1 if form == "ros1" else 2]
    if form == "ros1":
        writer, serialize = rosbag1.Writer(path.with_suffix(".bag")), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin[form]
        writer, serialize = rosbag2.Writer(path, version=9, storage_plugin=plugin), store.serialize_cdr
    connections = {}
    with writer:
        for seconds, topic, name, given in sorted(messages, key=lambda message: message[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=store)
            payload = serialize(build(store, name, given), name)
            writer.write(connections[topic], start_ns + round(seconds * 1e9), payload)
    return str(writer.path)


def write_mcap(path, channels):
    """For each topic its type, its schema's encoding, its schema, its encoding, and (nanoseconds, bytes)."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        for topic, (name, schema_encoding, schema, encoding, messages) in channels.items():
            channel = writer.register_channel(
                topic, encoding, writer.register_schema(name, schema_encoding, schema)
            )
            for time_ns, payload in messages:
                writer.add_message(channel, time_ns, payload, time_ns)
        writer.finish()
    return str(path)


def json_channel(messages):
    """From (seconds, dict)."""
    timed = [(START_NS + round(seconds * 1e9), json.dumps(message).encode()) for seconds, message in messages]
    return "Sample", "jsonschema", b"{}", "json", timed


def cdr(layout, *values):
    return b"\0\1\0\0" + struct.pack(f"<{layout}", *values)
