"""Generate ROS 1 interface packages for the test robots: ros1_interfaces.py SOURCE OUTPUT PACKAGE...

Debian ships the standard packages without their .msg files, so those are written out from the classes.
"""

import importlib
import re
import shutil
import sys
from pathlib import Path

from genpy.generate_initpy import write_modules
from genpy.generator import MsgGenerator, SrvGenerator

STANDARD = ("std_msgs", "geometry_msgs", "trajectory_msgs", "actionlib_msgs", "sensor_msgs")


def action_messages(name, text):
    """The seven messages that actionlib makes of an action."""
    goal, result, feedback = re.split(r"(?m)^---.*$", text)
    status = "Header header\nactionlib_msgs/GoalStatus status\n"
    return {
        f"{name}Goal": goal,
        f"{name}Result": result,
        f"{name}Feedback": feedback,
        f"{name}ActionGoal": f"Header header\nactionlib_msgs/GoalID goal_id\n{name}Goal goal\n",
        f"{name}ActionResult": f"{status}{name}Result result\n",
        f"{name}ActionFeedback": f"{status}{name}Feedback feedback\n",
        f"{name}Action": "".join(
            f"{name}Action{part} action_{part.lower()}\n" for part in ("Goal", "Result", "Feedback")
        ),
    }


def gather(source, texts, packages):
    for package in STANDARD:
        (texts / package / "msg").mkdir(parents=True, exist_ok=True)
        for name, message in vars(importlib.import_module(f"{package}.msg")).items():
            if hasattr(message, "_full_text"):
                own = message._full_text.partition("\n" + "=" * 80)[0]
                (texts / package / "msg" / f"{name}.msg").write_text(own)
    for package in packages:
        shutil.copytree(source / package, texts / package, dirs_exist_ok=True)
        for action in (texts / package).glob("action/*.action"):
            for name, text in action_messages(action.stem, action.read_text()).items():
                (texts / package / "msg" / f"{name}.msg").write_text(text)


def main(source, output, *packages):
    texts = Path(output) / "texts"
    gather(Path(source), texts, packages)
    search_path = {folder.name: [str(folder / "msg")] for folder in texts.iterdir()}
    for package in packages:
        for kind, generator in (("msg", MsgGenerator()), ("srv", SrvGenerator())):
            files = [str(file) for file in (texts / package).glob(f"{kind}/*.{kind}")]
            folder = str(Path(output, package, kind))
            if files and generator.generate_messages(package, files, folder, search_path):
                sys.exit(f"{package} could not be generated")
            write_modules(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
