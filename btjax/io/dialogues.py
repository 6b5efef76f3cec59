"""Prompts and responses out of whole conversations: lists of messages, or transcripts."""

import json
from collections.abc import Sequence

_ASSISTANT = "\n\nAssistant:"


def spoken(text: str) -> str:
    """A list of messages as plain text. Any other text stays as it is."""
    messages = _messages(text)
    return text if messages is None else _joined(messages)


def shared_turns(one: str, other: str) -> str:
    """The prompt: all that two conversations share, short of their last turns."""
    return _split(one, other)[0]


def own_turns(one: str, other: str) -> str:
    """The response: the rest of the first conversation."""
    return _split(one, other)[1]


def _split(one: str, other: str) -> tuple[str, str]:
    turns, others = _messages(one), _messages(other)
    if turns and others:
        shared = _in_common(turns, others)
        return _joined(turns[:shared]), _joined(turns[shared:])
    pieces = one.split(_ASSISTANT)
    shared = _in_common(pieces, other.split(_ASSISTANT))
    prompt = "".join(piece + _ASSISTANT for piece in pieces[:shared])
    return prompt, spoken(one[len(prompt) :])


def _in_common(one: Sequence[object], other: Sequence[object]) -> int:
    """How many leading items are the same, short of the last."""
    most = min(len(one), len(other)) - 1
    return next((i for i in range(most) if one[i] != other[i]), most)


def _messages(text: str) -> list[tuple[str, str]] | None:
    """Roles and contents. A message that is more than text, as a tool call is, stays JSON."""
    try:
        parsed = json.loads(text)
        roles = [str(message["role"]) for message in parsed]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    contents = (
        m["content"]
        if isinstance(m.get("content"), str) and not m.get("tool_calls")
        else json.dumps(m, ensure_ascii=False, sort_keys=True)
        for m in parsed
    )
    return list(zip(roles, contents, strict=True)) or None


def _joined(turns: list[tuple[str, str]]) -> str:
    if len(turns) == 1:
        return turns[0][1]
    return "\n\n".join(f"{role}: {content}" for role, content in turns)
