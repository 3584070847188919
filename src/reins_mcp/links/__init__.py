"""The ways to reach a robot. Everything above speaks to one `Link`, whatever carries it."""
