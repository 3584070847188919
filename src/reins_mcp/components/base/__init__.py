"""A wheeled or legged base that takes Twist commands."""
