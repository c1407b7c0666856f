"""The manifest's small language of conditions: `count=400`, `cost_ns = $slowdown_ns+-25%`."""

import operator
import re
import shlex
from pathlib import PurePath
from typing import Any, Callable, Dict, List, NamedTuple

from manifest import SampleError

OPERATORS: Dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "~": operator.contains,
}
_ANY_OPERATOR = "|".join(OPERATORS)
_ON_KEY = re.compile(rf"([\w.]+)\s*({_ANY_OPERATOR})\s*(.+?)(?:\s*\+-([0-9.]+)%)?")
_ON_QUERY = re.compile(rf"(.+) ({_ANY_OPERATOR}) (\S+?)(?:\s*\+-([0-9.]+)%)?")


class Known(NamedTuple):
    """What conditions may refer to: the figures that runs printed, and the marked lines."""

    figure: Callable[[str], float]
    markers: Dict[str, List[str]]


class Condition(NamedTuple):
    subject: str
    operator: str
    value: str
    tolerance: float

    def wanted(self, known: Known) -> Any:
        if self.value.startswith("$"):
            return known.figure(self.value[1:])
        if self.operator != "~" and re.fullmatch(r"-?[0-9.]+(e[0-9]+)?", self.value):
            return float(self.value)
        return {"true": True, "false": False, "null": None}.get(self.value, self.value)

    def holds(self, actual: Any, known: Known) -> bool:
        """What was not recorded meets no condition but `= null`."""
        wanted = self.wanted(known)
        if actual is None or actual == "":
            return wanted is None and self.operator in ("=", "==")
        if isinstance(wanted, float):
            actual = float(actual)
            if self.tolerance:
                return bool(abs(actual - wanted) <= self.tolerance * abs(wanted))
        return OPERATORS[self.operator](str(actual) if self.operator == "~" else actual, wanted)


def _parse(pattern: "re.Pattern[str]", text: str) -> Condition:
    match = pattern.fullmatch(text)
    if not match:
        raise SampleError(f"this is no condition: {text}")
    return Condition(match[1], match[2], match[3], float(match[4] or 0) / 100)


def on_key(text: str) -> Condition:
    return _parse(_ON_KEY, text)


def on_query(text: str) -> Condition:
    return _parse(_ON_QUERY, text)


def look_up(value: Any, path: str) -> Any:
    """Follows a path such as memory.0.peak_bytes. A mistyped key is an error, not a null."""
    for key in path.split("."):
        if value is None:
            break
        try:
            value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, ValueError, TypeError) as error:
            raise SampleError(f"the report has no {path}") from error
    return value


def place(finding: Any) -> str:
    return f"{PurePath(look_up(finding, 'site.file') or '?').name}:{look_up(finding, 'site.line')}"


def describes(pattern: str, finding: Any, known: Known) -> bool:
    """Whether a finding has the pattern's kind and meets all of its conditions."""
    kind, *words = shlex.split(pattern)

    def meets(condition: Condition) -> bool:
        if condition.subject != "at":
            return condition.holds(look_up(finding, condition.subject), known)
        marker = condition.value.rpartition(":")[2]
        if marker not in known.markers:
            raise SampleError(f"the source has no line marked {marker}")
        return place(finding) in known.markers[marker]

    return finding["kind"] == kind and all(meets(on_key(word)) for word in words)
