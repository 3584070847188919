"""What the earlier steps of a command will have changed, for checking the later ones beforehand."""

from typing import Any, TypeVar

T = TypeVar("T")


class Outlook:
    """A kind of component keeps its own class here, with one instance for each component."""

    def __init__(self) -> None:
        self._parts: dict[tuple[type, str], Any] = {}

    def of(self, kind: type[T], name: str) -> T:
        """The instance for a component's name. A new one stands for the robot as it is now."""
        part: T = self._parts.setdefault((kind, name), kind())
        return part

    def all(self, kind: type[T]) -> list[T]:
        return [part for part in self._parts.values() if isinstance(part, kind)]
