"""ROS 1's parameter server: a tree, held as its leaves."""

from typing import Any


class ParameterServer:
    """ROS 1 parameters by absolute name. A dict is stored as one entry for each of its leaves."""

    def __init__(self) -> None:
        self.leaves: dict[str, Any] = {}
        self._declared: list[tuple[str, Any]] = []

    def declare(self, name: str, value: Any) -> None:
        """Set a parameter that is there from the start, and again after a reset."""
        self._declared.append((name, value))
        self.set(name, value)

    def set(self, name: str, value: Any) -> None:
        """Set a value or, with a dict, a whole namespace. This replaces all that was under the name."""
        name = _absolute(name)
        self.delete(name)
        self.leaves = {key: leaf for key, leaf in self.leaves.items() if not name.startswith(f"{key}/")}
        if isinstance(value, dict) and value:
            for key, item in value.items():
                self.set(f"{name}/{key}", item)
        else:
            self.leaves[name] = value

    def get(self, name: str) -> Any:
        """Return a value, a whole namespace as a dict, or None if the name is not set."""
        name = _absolute(name)
        if name in self.leaves:
            return self.leaves[name]
        below = (key.removeprefix(f"{name}/") for key in self.leaves if key.startswith(f"{name}/"))
        children = dict.fromkeys(key.partition("/")[0] for key in below)
        return {child: self.get(f"{name}/{child}") for child in children} or None

    def delete(self, name: str) -> None:
        """Delete a parameter and all under it. An unknown name is ignored."""
        branch = _absolute(name) + "/"
        self.leaves = {key: leaf for key, leaf in self.leaves.items() if not f"{key}/".startswith(branch)}

    def reset(self) -> None:
        """Keep only the declared parameters, with their declared values."""
        self.leaves = {}
        for name, value in self._declared:
            self.set(name, value)


def _absolute(name: str) -> str:
    return "".join(f"/{part}" for part in name.split("/") if part)
