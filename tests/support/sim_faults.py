"""The simulator with services that miss calls, subscribers that leave, and more of the faults of MoveIt."""

import argparse
import asyncio
import dataclasses
import math
import sys

from reins_mcp.sim import main
from reins_mcp.sim.part import Part

FOLLOW, EXECUTE = "/arm_controller/follow_joint_trajectory", "/execute_trajectory"


class Outages(Part):
    def start(self):
        self.absent = {}

    def control_commands(self):
        return {"miss": self.miss, "subscribers": self.subscribers, "call": self.call}

    def miss(self, service, calls):
        """The next calls of a service have no effect, and are never answered."""
        services = self.sim.graph.services
        sound, left = services[service], [True] * calls

        def handle(request):
            return asyncio.Event().wait() if left and left.pop() else sound.handle(request)

        services[service] = dataclasses.replace(sound, handle=handle)

    def subscribers(self, topic, present):
        """Take the robot's own subscribers off a topic, or put them back."""
        graph = self.sim.graph
        if present:
            kind, own = self.absent.pop(topic)
            for subscription in own:
                graph.topic(topic, kind).subscribe(subscription)
            return
        found = graph.topics[topic]
        self.absent[topic] = found.type, [each for each in found.subscriptions if each.journaled]
        found.subscriptions[:] = [each for each in found.subscriptions if not each.journaled]

    def call(self, service, request):
        """Another node calls a service that answers at once."""
        found = self.sim.graph.services[service]
        return found.handle(self.sim.graph.payloads.complete(f"{found.type}_Request", request))


class MoveItFaults(Part):
    """As in MoveIt 1, a goal whose cancel comes before its motion begins can no longer be cancelled."""

    @classmethod
    def wanted(cls, options):
        return options.moveit

    def start(self):
        graph = self.sim.graph
        self.executions, self.lost = graph.actions[EXECUTE], []
        self.sound_cancel, self.executions.cancel = self.executions.cancel, self.cancel
        (self.events,) = graph.topics["/trajectory_execution_event"].subscriptions
        self.sound_event, self.events.deliver = self.events.deliver, self.on_event
        self.sound_planner = graph.services["/plan_kinematic_path"]
        graph.services["/plan_kinematic_path"] = dataclasses.replace(self.sound_planner, handle=self.plan)
        self.is_frozen, self.detours = False, None

    def control_commands(self):
        return {
            "moveit_freeze": self.freeze,
            "moveit_wander": lambda: setattr(self, "detours", []),
            "moveit_detours": lambda: {"detours": self.detours},
        }

    def freeze(self):
        """move_group obeys nothing more, and its controller goes on with the trajectory that it was given."""
        self.is_frozen = True
        for name, topic in self.sim.graph.topics.items():
            if name.startswith(f"{EXECUTE}/") and name.endswith(("/status", "/result", "/feedback")):
                topic.frozen = "silent"

    def cancel(self, goal, *state):
        if not self.sim.graph.actions[FOLLOW].running:
            self.lost.append(goal)
        if not self.is_frozen and goal not in self.lost:
            self.sound_cancel(goal, *state)

    def on_event(self, message):
        if not self.is_frozen:
            self.sound_event(message)

    async def plan(self, request):
        """After `moveit_wander`, each plan swings the last joint out by another angle, as sampling may."""
        answer = await self.sound_planner.handle(request)
        if self.detours is not None:
            self.detours.append(0.05 * (len(self.detours) + 2))
            trajectory = answer["motion_plan_response"]["trajectory"]["joint_trajectory"]
            start, end = (trajectory["points"][index]["positions"] for index in (0, -1))
            trajectory["points"] = [_point(start, end, self.detours[-1], step / 40) for step in range(41)]
        return answer


def _point(start, end, detour, share, seconds=2.0):
    def at(share):
        along = (1 - math.cos(math.pi * share)) / 2
        positions = [a + along * (b - a) for a, b in zip(start, end, strict=True)]
        return [*positions[:-1], positions[-1] + detour * math.sin(math.pi * share) ** 2]

    pairs = zip(at(share - 1e-4), at(share + 1e-4), strict=True)
    velocities = [(after - before) / (2e-4 * seconds) for before, after in pairs]
    return {"positions": at(share), "velocities": velocities, "time_from_start": share * seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    main.add_arguments(parser)
    sys.exit(main.run(parser.parse_args(), [Outages, MoveItFaults]))
