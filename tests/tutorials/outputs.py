"""Whether the output that a page shows agrees with a real one.

A page shows a part of the output. Of JSON and YAML, each key that it shows must be there, and the items
of a list must come in the same order. Of text, each line must come in the same order, and `...` stands for
any words. Numbers must agree within a tolerance. Times are not compared, and ids may differ.
"""

import math
import re

ID = re.compile(r"\b(?:rec-\d{8}T\d{6}-)?[a-z_]+-[0-9a-f]{8}\b|(?<=reins-mcp approve )[A-Z0-9]{6}\b")
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
TIME_KEY = re.compile(r"t|.*_sec")
RELATIVE, ABSOLUTE = 0.05, 0.02
DEGREES = 1.5


class Outputs:
    """Compares outputs, and learns the real id for each id that the page shows."""

    def __init__(self, tolerances=None):
        self.tolerances = tolerances or {}
        """Wider absolute tolerances, by key."""
        self.ids = {}

    def with_real_ids(self, text):
        return ID.sub(lambda shown: self.ids.get(shown[0], shown[0]), text)

    def has_value(self, shown, real, key=""):
        if isinstance(shown, dict):
            return isinstance(real, dict) and all(
                name in real and self.has_value(value, real[name], name) for name, value in shown.items()
            )
        if isinstance(shown, list):
            if not isinstance(real, list) or (real and not shown):
                return False
            rest = iter(real)
            return all(any(self.has_value(item, each, key) for each in rest) for item in shown)
        if isinstance(shown, str):
            return isinstance(real, str) and self._has_line(shown, real)
        if type(shown) in (int, float):
            return type(real) in (int, float) and (TIME_KEY.fullmatch(key) or self._is_near(shown, real, key))
        return shown is real

    def has_text(self, shown, real):
        rest = iter(real.splitlines())
        lines = [line for line in shown.splitlines() if line.strip() not in ("", "...")]
        return all(any(self._has_line(line, each) for each in rest) for line in lines)

    def _is_near(self, shown, real, key=""):
        tolerance = self.tolerances.get(key, DEGREES if key.endswith("_deg") else ABSOLUTE)
        return math.isclose(shown, real, rel_tol=RELATIVE, abs_tol=tolerance)

    def _has_line(self, shown, real):
        pieces = re.split(rf"(\.\.\.|{ID.pattern}|(?<![\w.]){NUMBER})", " ".join(shown.split()))
        words, variables = pieces[::2], pieces[1::2]
        patterns = [
            "(.*)" if each == "..." else r"(\S+)" if not re.fullmatch(NUMBER, each) else f"({NUMBER})"
            for each in variables
        ]
        pattern = "".join(re.escape(word) + more for word, more in zip(words, [*patterns, ""], strict=True))
        if not (match := re.fullmatch(pattern, " ".join(real.split()))):
            return False
        ids = {}
        for each, found, after in zip(variables, match.groups(), words[1:], strict=True):
            if re.fullmatch(NUMBER, each):
                key = "_deg" if re.match(r"°| degrees", after) else ""
                if not re.match(r" s\b", after) and not self._is_near(float(each), float(found), key):
                    return False
            elif each != "...":
                ids[each] = found
        self.ids |= ids
        return True
