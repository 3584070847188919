"""The checks of `preflight`, to run before an agent drives a robot. A check changes nothing."""
