"""The built-in kinds of component, one folder each.

A component is one part of a robot that moves, such as a base or an arm. One kind imports another only through
that kind's `interface` module.
"""
