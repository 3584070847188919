"""The simulator with a clock that waits for whoever drives its base. It needs `--sim-time`.

When the next velocity command is late, the clock stands until it comes. So a test can assert on how far the
base went, however long the machine holds Reins up. It is not for tests in which the commands cease.
"""

import argparse
import sys

from reins_mcp.sim import main
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.driver import NODE, twist_type

LATE_SEC = 0.1


class Lockstep(Part):
    def start(self):
        self.sim.node(NODE).subscribe("cmd_vel", twist_type(self.sim), self.on_command)

    def reset(self):
        self.latest, self.is_waiting = None, False

    def on_command(self, message):
        if self.is_waiting:
            self.is_waiting = False
            self.sim.clock.pause(False)
        latest = self.latest = object()
        twist = message.get("twist", message)
        if twist["linear"]["x"] or twist["angular"]["z"]:
            self.sim.clock.after(LATE_SEC, lambda: self.wait_unless_followed(latest))

    def wait_unless_followed(self, command):
        if command is self.latest:
            self.is_waiting = True
            self.sim.clock.pause(True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    sys.exit(main.run(parser.parse_args(), [Lockstep]))
