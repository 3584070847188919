"""What the earlier steps of a command will have changed, for checking the later ones beforehand."""

from typing import Any, TypeVar

T = TypeVar("T")


class Prediction:
    """The predicted state of one robot after the steps that have been checked so far.

    Each kind of component defines a class for its prediction, and keeps one instance here for each component.
    """

    def __init__(self) -> None:
        self._parts: dict[tuple[type, str], Any] = {}

    def of(self, kind: type[T], name: str) -> T:
        """The prediction of class `kind` for a component. A new one stands for the robot as it is now."""
        part: T = self._parts.setdefault((kind, name), kind())
        return part

    def all(self, kind: type[T]) -> list[T]:
        """The predictions of class `kind`, for every component that has one."""
        return [part for part in self._parts.values() if isinstance(part, kind)]
