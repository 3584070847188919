"""The simulator with more topics, on which a test shows what it likes."""

import argparse
import base64
import io
import json
import pickle
import sys
from pathlib import Path

from PIL import Image

from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from tests.support.sim import sim_robot


class Projector(Part):
    def start(self):
        self._node, self._slides = self.sim.node("projector"), {}

    def control_commands(self):
        return {"show": self._show, "withdraw": lambda topic: self.sim.graph.topics.pop(topic) and None}

    def _show(self, topic, type_name, file, late_sec):
        def read():
            header = {"stamp": self.sim.clock.now() - late_sec, "frame_id": "camera_rgb_optical_frame"}
            return {"header": header, **self._slides[topic]}

        if topic not in self._slides:
            self._node.stream(topic, type_name, 5, read)
        self._slides[topic] = pickle.loads(Path(file).read_bytes())


def projecting_robot(dialect, folder, *args, prefix=()):
    return sim_robot(dialect, folder, *args, module=__name__, prefix=prefix)


async def show(rig, topic, message, type_name=None, late_sec=0):
    """Publish a message five times a second, as the camera. By default it is an image."""
    file = rig.log.with_name("slide")
    file.write_bytes(pickle.dumps(message))
    type_name = type_name or f"sensor_msgs/msg/{'Compressed' * ('format' in message)}Image"
    await rig.command("show", topic=topic, type_name=type_name, file=str(file), late_sec=late_sec)


async def look(server, tool, /, **arguments):
    """A tool's result and its picture, as a client gets them."""
    reply = await server.client.call_tool(tool, arguments)
    assert not reply.is_error, reply.content
    image, text = reply.content
    assert (image.mime_type, reply.structured_content) == ("image/jpeg", None)
    assert len(image.data) + len(text.text) < 1_000_000
    return json.loads(text.text), Image.open(io.BytesIO(base64.b64decode(image.data)), formats=["JPEG"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    sys.exit(main.run(parser.parse_args(), [Projector]))
