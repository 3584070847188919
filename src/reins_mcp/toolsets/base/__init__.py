"""Driving a mobile base."""
