"""What to look at before trusting a robot to an agent. A check changes nothing."""
