"""Fifty everyday jobs for an agent, each with a judge and a reference solution. See docs/scoring.md."""

from benchmarks.jobs import (
    arm,
    docking,
    driving,
    graph,
    looking,
    missions,
    navigation,
    parameters,
    picking,
    places,
    recordings,
    refusing,
    stopping,
    tuning,
)
from benchmarks.jobs.job import Job

TOPICS = (
    *(graph, looking, driving, navigation, places, docking, missions),
    *(arm, picking, parameters, tuning, recordings, refusing, stopping),
)
JOBS: list[Job] = [
    kind() for topic in TOPICS for kind in Job.__subclasses__() if kind.__module__ == topic.__name__
]
