"""An arm: planning with MoveIt or Reins' own planner, executing, and jogging."""
