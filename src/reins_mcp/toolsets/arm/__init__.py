"""Inspecting an arm, planning its motion and executing plans."""
