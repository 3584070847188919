"""Drive the simulator's robot, be refused, and save a picture."""

from pathlib import Path

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.sync import connect

with connect("sim") as robot:
    result = robot.move(direction="forward", distance_m=0.5)
    print(f"Drove {result['distance_traveled_m']:.2f} m.")
    try:
        robot.move(direction="forward", distance_m=50)
    except SafetyRejectedError as refusal:
        print(f"Refused: {refusal.value} is over {refusal.limit}, by {refusal.rule}.")
    Path("view.jpg").write_bytes(robot.get_camera_image().pictures[0].data)
