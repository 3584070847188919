"""Random arguments for the tools of an errand: missions, docking, picking and placing."""

from tests.rules import messages
from tests.rules.arguments import Arguments
from tests.rules.stand_ins.errands import BESIDE, BLOCK


class ErrandArguments(Arguments):
    WEIGHTS = (
        ("run_mission", 40),
        ("dock", 6),
        ("undock", 6),
        ("navigate", 8),
        ("move", 4),
        ("publish_message", 4),
        ("send_action_goal", 4),
        ("set_gripper", 6),
        ("pick", 3),
        ("place", 8),
        ("attach_object", 4),
        ("set_node_state", 4),
    )

    def __init__(self, random, graph):
        super().__init__(random, graph)
        self._is_chassis = False  # It draws from the same tools as any other robot.

    def run_mission(self):
        random = self._random
        steps = [self._step() for _ in range(random.choice([1, 2, 2, 3, 4]))]
        return {
            "steps": steps,
            **self._sometimes(0.15, repeat=random.choice([2, 2, 500])),
            **self._sometimes(0.4, on_failure="continue"),
            **self._sometimes(0.04, dry_run=True),
        }

    def _step(self):
        """Mostly one that is allowed, or hardly a mission would start."""
        random = self._random
        if random.random() < 0.2:
            tool, arguments = self.draw()
            return {"tool": tool, "arguments": {} if tool == "run_mission" else arguments}
        tame = [
            ("move", {"direction": random.choice(["forward", "backward"]), "distance_m": 0.05}),
            ("move", {"direction": "rotate_left", "angle_deg": 5.0}),
            ("navigate", {"x": round(random.uniform(-0.3, 0.3), 2), "y": 0.1}),
            ("get_state", {}),
            (random.choice(["dock", "undock"]), {}),
        ]
        if self._part("gripper"):
            tame.append(("set_gripper", {"state": random.choice(["open", "closed"])}))
        return dict(zip(("tool", "arguments"), random.choice(tame), strict=True))

    def dock(self):
        return self._sometimes(0.2, dock=self._random.choice(["home", "pile", "nowhere"]))

    def undock(self):
        return {}

    def navigate(self):
        part = self._part("navigation", "yunji")
        points = (
            messages.destination(self._random, self._graph, part) for _ in range(self._random.choice([1, 2]))
        )
        return super().navigate() | {"via": [{"x": x, "y": y} for x, y in points]}

    def set_gripper(self):
        wanted = self._random.choice(
            [{"state": "open"}, {"state": "closed"}, {"position": messages.number(self._random, 0.02)}]
        )
        return self._part("gripper") and wanted | self._sometimes(0.2, max_effort=5.0)

    def apply_collision_object(self):
        return self._part("arm") and BLOCK

    def pick(self):
        return self._part("arm") and {"object_id": "block"}

    def place(self):
        return self._part("arm") and {"position": BESIDE}

    def attach_object(self):
        return self._part("arm") and {"object_id": "block", **self._sometimes(0.4, detach=True)}

    def set_node_state(self):
        state = self._random.choice(["active", "inactive", "unconfigured", "restart"])
        return self._part("settings") and {"node": "/lamp", "state": state}
