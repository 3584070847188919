"""Copying a bag's messages into an MCAP file or a ROS 1 bag."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reins_mcp.bags.bag import Bag
from reins_mcp.bags.export.conversion import Conversion, for_bag, for_mcap
from reins_mcp.bags.export.selection import Selection
from reins_mcp.bags.export.writers import open_writer, ros_version_of
from reins_mcp.bags.scan import Channel
from reins_mcp.errors import InvalidArgumentError


def copy_messages(bag: Bag, path: Path, selection: Selection) -> dict[str, Any]:
    """Copy the selected messages to `path`, and return the counts and warnings.

    The copy is one pass, which holds one chunk of each file in memory.
    """
    named, start_ns = selection.topics_among(bag.topics()), bag.start_ns
    channels = [each for each in bag.channels() if each.count and (not named or each.topic in named)]
    conversions, warnings = _conversions(channels, ros_version_of(path), are_named=bool(named))
    topics = dict.fromkeys(key[0] for key in conversions)
    written, damaged = Counter[str](), Counter[str]()
    with open_writer(path, {each.channel.encoding for each in conversions.values()}) as write:
        for channel, time_ns, payload in bag.messages(topics):
            seconds = max(time_ns - start_ns, 0) / 1e9
            conversion = conversions.get(_key(channel))
            if not (conversion and selection.start_sec <= seconds <= selection.end_sec):
                continue
            try:
                data = conversion.convert(payload)
            except Exception:  # Generated code, fed a damaged message, can raise anything.
                damaged[channel.topic] += 1
            else:
                write(conversion.channel, time_ns, data)
                written[channel.topic] += 1
    if not written and not damaged:
        raise selection.nothing_found(bag.overview()["duration_sec"])
    warnings += [f"{count} damaged messages on {topic} are left out." for topic, count in damaged.items()]
    if not written:
        raise InvalidArgumentError(" ".join(warnings), "Choose other topics or times.")
    if silent := [topic for topic in topics if topic not in written and topic not in damaged]:
        warnings.append(f"These have no message in that time, and are left out: {', '.join(silent)}.")
    return {"row_count": written.total(), "topics": dict(written), "warnings": warnings}


def _key(channel: Channel) -> tuple[str, str, str, str | None]:
    """Identify a channel by value, because each pass over a bag makes its own `Channel` objects."""
    return channel.topic, channel.type, channel.encoding, channel.metadata.get("md5sum")


def _conversions(
    channels: Sequence[Channel], ros_version: int, are_named: bool
) -> tuple[dict[tuple[str, str, str, str | None], Conversion], list[str]]:
    """A channel that cannot be converted is left out with a warning, unless it was asked for by name."""
    conversions, faults = {}, []
    for channel in channels:
        try:
            conversions[_key(channel)] = (for_bag if ros_version == 1 else for_mcap)(channel)
        except InvalidArgumentError as error:
            faults.append(str(error))
    if faults and (are_named or not conversions):
        other = ".mcap" if ros_version == 1 else ".bag"
        raise InvalidArgumentError(
            f"Not every topic has a ROS {ros_version} form: {' '.join(faults[:3])}",
            f"Export to {other}, choose other topics, or export their values with fields or sql.",
        )
    return conversions, [f"{fault} It is left out." for fault in faults]
