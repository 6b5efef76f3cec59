"""Telling one judge from another without calling it, by what it is called and what it holds."""

import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from btjax.collection.survey import Survey, innermost, outline


@dataclass(frozen=True)
class Identity:
    """A judge, as a log names it: `ask (MODEL=5f2b1c function=09d1e7 +c41a80)`."""

    name: str
    settings: dict[str, str]  # A digest of each that decides its answers.
    rest: str  # One of its code, and of whatever else might.

    @classmethod
    def parse(cls, text: str) -> "Identity | None":
        """The inverse of `str`."""
        if not (found := re.fullmatch(r"(.*) \(((?:\w*=\w+ )*)\+(\w+)\)", text, re.DOTALL)):
            return cls(text, {}, "") if text else None
        return cls(found[1], dict(re.findall(r"(\w*)=(\w+)", found[2])), found[3])

    def __str__(self) -> str:
        settings = "".join(f"{name}={digest} " for name, digest in self.settings.items())
        return f"{self.name} ({settings}+{self.rest})"

    def differences(self, other: "Identity") -> list[str]:
        """The settings that both have, with other values. Mending a judge may add or drop some."""
        return [name for name, x in self.settings.items() if other.settings.get(name, x) != x]


def identify(judge: Any) -> Identity:
    """It is the same in every process, and holds only short digests, so no secret."""
    found = Survey()
    found.visit("", judge, own=True, depth=0)
    named = innermost(judge)
    settings = found.without_state(found.settings) | dict(function=[named.__qualname__])
    if named.__name__ == "<lambda>":  # It has only its body for a name.
        settings["function"] += outline(named.__code__)
    module = getattr(named, "__globals__", None) or vars(sys.modules.get(named.__module__, sys))
    if file := module.get("__file__"):  # A script is called `__main__` only while it is run.
        settings["module"] = [Path(file).stem]
    digests = {name: _digest(values) for name, values in sorted(settings.items())}
    rest = [*found.code, *sorted(found.without_state(found.others).items())]
    return Identity(named.__name__.strip("<>"), digests, _digest(rest))


def _digest(values: list[Any]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:6]
