"""Telling one judge from another without calling it, by what it is called and what it holds."""

import ast
import contextlib
import dis
import enum
import functools
import hashlib
import inspect
import os
import re
import sys
import textwrap
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# The names of settings that decide the answers, wherever they stand.
_DECISIVE = re.compile(
    "model|checkpoint|deployment|name_or_path|prompt|question|template|system|instruction|rubric"
    "|criteri|temperature|top_p",
    re.I,
)
_NUMBERS = "model", "temperature", "top_p"  # Those among them that a number can be.
# The names of those that only say how the judge is reached, and may change from run to run.
_INCIDENTAL = re.compile(
    r"(^|(?<!model)_|api)(key|token|secret|password|auth\w*|credential|header|url|endpoint|host|port|proxy"
    r"|retr(y|ies)|tries|attempt|timeout|backoff|delay|sleep|wait|concurrency|worker|batch|device"
    r"|verbose|debug|log|cache|dir|folder|time|t0|start|pause|latency|rate|fail)s?($|_)",
    re.I,
)
_KEY_OR_ADDRESS = re.compile(r"sk-|hf_|Bearer |\w+://")
_DEPTH = 6  # Of references from the judge.
_LARGEST_ARRAY, _LARGEST_CONFIG = 10**6, 50  # In entries.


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
    found = _Survey()
    found.visit("", judge, own=True, depth=0)
    named = _innermost(judge)
    settings = found.without_state(found.settings) | dict(function=[named.__qualname__])
    if named.__name__ == "<lambda>":  # It has only its body for a name.
        settings["function"] += _outline(named.__code__)
    module = getattr(named, "__globals__", None) or vars(sys.modules.get(named.__module__, sys))
    if file := module.get("__file__"):  # A script is called `__main__` only while it is run.
        settings["module"] = [Path(file).stem]
    digests = {name: _digest(values) for name, values in sorted(settings.items())}
    rest = [*found.code, *sorted(found.without_state(found.others).items())]
    return Identity(named.__name__.strip("<>"), digests, _digest(rest))


def _digest(values: list[Any]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:6]


class _Survey:
    """What can be reached from a judge.

    A text, a real number or an array is a setting if it is the judge's `own`: bound by a closure, a
    partial or a callable object. Elsewhere it has to be named as one is, or read as a prompt does.
    """

    def __init__(self) -> None:
        self.settings: dict[str, set[str]] = defaultdict(set)
        self.others: dict[str, set[str]] = defaultdict(set)  # Numbers that may bear on answers.
        self.code: list[str] = []
        self._assigned: set[str] = set()
        self._seen: dict[int, Any] = {}

    def without_state(self, values: dict[str, set[str]]) -> dict[str, list[str]]:
        """What the judge's own code assigns to, such as a count of calls, is no setting."""
        return {name: sorted(x) for name, x in values.items() if name not in self._assigned}

    def visit(self, name: str, value: Any, own: bool, depth: int) -> None:
        value = value.name if isinstance(value, enum.Enum) else value
        if isinstance(value, str | Path | int | float | np.ndarray):
            self._plain(name, value, own)
        elif depth < _DEPTH and id(value) not in self._seen:
            self._seen[id(value)] = value
            for part, held, is_own in self._parts(name, value, own):
                if part not in self._assigned and (callable(held) or not _INCIDENTAL.search(part)):
                    self.visit(part, held, is_own, depth + 1)

    def _plain(self, name: str, value: Any, own: bool) -> None:
        if isinstance(value, str | Path):
            is_prompt = "{" in str(value) and str(value).count(" ") > 2
            is_setting = _DECISIVE.search(name) or is_prompt or (own and isinstance(value, str))
            if is_setting and not _KEY_OR_ADDRESS.match(str(value)):
                self.settings[name].add(str(value))
        elif name.lower() in _NUMBERS or (own and not isinstance(value, int)):
            self.settings[name].add(_spelt(value))
        elif own:  # A whole number is as often a limit, which changes no answer.
            self.others[name].add(_spelt(value))

    def _parts(self, name: str, value: Any, own: bool) -> Iterator[tuple[str, Any, bool]]:
        """Lists and sets are left out, since they mostly hold what has happened so far."""
        if isinstance(value, functools.partial):
            yield name, value.func, own
            bound = {f"argument{i}": x for i, x in enumerate(value.args)}
            with contextlib.suppress(TypeError, ValueError):
                bound = dict(zip(inspect.signature(value.func).parameters, value.args))  # noqa: B905
            yield from ((*each, own) for each in (bound | value.keywords).items())
        elif isinstance(value, MethodType):
            yield from self._of_object(value.__self__, own)
        elif isinstance(value, FunctionType):
            yield from self._of_function(value) if own else ()
        elif isinstance(value, tuple) and not hasattr(value, "_fields"):
            yield from ((name, each, own) for each in value[:20])
        elif isinstance(value, dict):
            names = list(value) if len(value) <= _LARGEST_CONFIG else []
            plain = (x for x in names if isinstance(x, str) and x.replace("_", "").isalpha())
            yield from ((x, value[x], False) for x in plain if _DECISIVE.match(x))
        elif not isinstance(value, type | ModuleType):
            yield from self._of_object(value, own and callable(value))

    def _of_object(self, value: Any, own: bool) -> Iterator[tuple[str, Any, bool]]:
        kind = type(value)
        kin = [x for x in kind.__mro__[::-1] if x.__module__ == kind.__module__ and own]
        held = {name: x for each in kin for name, x in vars(each).items()}
        for name in (*getattr(kind, "__slots__", ()), *getattr(kind, "_fields", ())):
            held[name] = getattr(value, name, None)
        with contextlib.suppress(TypeError):
            held |= vars(value)
        for name, each in held.items():
            if not name.startswith("__") or name in ("__call__", "__wrapped__"):
                yield name.lstrip("_"), each, own

    def _of_function(self, function: FunctionType) -> Iterator[tuple[str, Any, bool]]:
        code, module = function.__code__, function.__globals__
        self.code += _outline(code)
        steps = list(_instructions(code))
        for step in steps:
            shared = step.opname == "STORE_DEREF" and step.argval in code.co_freevars
            if shared or step.opname in ("STORE_GLOBAL", "STORE_ATTR"):
                self._assigned.add(step.argval.lstrip("_"))

        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The cell is empty.
                yield name, cell.cell_contents, True
        for name, each in inspect.signature(function, follow_wrapped=False).parameters.items():
            yield name, each.default, True
        names = sorted({step.argval for step in steps if isinstance(step.argval, str)})
        for name in sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"}):
            if isinstance(value := module.get(name), ModuleType):
                yield from ((x, vars(value).get(x), False) for x in names if x.isupper())
            elif isinstance(value, FunctionType):  # A library's are not followed.
                yield name, value, _innermost(value).__module__ == function.__module__
            else:
                yield name, value, callable(value)
                if isinstance(value, float | np.ndarray) and not _INCIDENTAL.search(name):
                    self.others[name].add(_spelt(value))
        yield from ((x, os.environ.get(x), False) for x in names if x.isidentifier())
        yield from ((*each, False) for each in _literals(function))


def _literals(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Those that have a name in the source, as in `model="x"`. An f-string is its fixed parts."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    except (OSError, SyntaxError, tokenize.TokenError):
        return
    named: list[tuple[Any, ast.AST]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword):
            named.append((node.arg, node.value))
        elif isinstance(node, ast.Assign):
            named.append((getattr(node.targets[0], "id", None), node.value))
        elif isinstance(node, ast.Dict):
            named += zip((getattr(x, "value", None) for x in node.keys), node.values, strict=True)
    for name, node in named:
        if not (isinstance(name, str) and name.isidentifier()):
            continue
        name = "prompt" if name == "content" else name  # That of a message.
        if isinstance(node, ast.Constant):
            yield name, node.value
        elif isinstance(node, ast.JoinedStr) and _DECISIVE.search(name):
            yield name, "".join(str(x.value) for x in node.values if isinstance(x, ast.Constant))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Its own, and then those of any code within it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _outline(code: CodeType) -> list[str]:
    """The names, operators and constants in it, which comments and layout do not change."""
    telling = re.compile("LOAD_(GLOBAL|DEREF|ATTR|METHOD|CONST|SMALL_INT)|COMPARE_OP|BINARY_OP")
    plain = (x for x in _instructions(code) if isinstance(x.argval, str | int | float))
    return [str(x.argval) for x in plain if telling.fullmatch(x.opname)]


def _spelt(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return str(value).removesuffix(".0")
    is_read = value.dtype.kind == "f" and value.size <= _LARGEST_ARRAY
    return hashlib.sha256(value.tobytes()).hexdigest() if is_read else ""


def _innermost(judge: Any) -> Any:
    """The function or class within any wrappers. A proxy would make up whatever it is asked for."""
    if isinstance(judge, functools.partial):
        return _innermost(judge.func)
    if callable(wrapped := inspect.getattr_static(judge, "__wrapped__", None)):
        return _innermost(wrapped)
    is_named = isinstance(judge, FunctionType | MethodType | BuiltinFunctionType | type)
    return judge if is_named else type(judge)
