"""Prompts and responses out of whole conversations: lists of messages, or transcripts."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

Message = dict[str, Any]

ASSISTANT = "\n\nAssistant:"
_SHAREGPT = dict(human="user", gpt="assistant")
_SPEAKERS = ("user", "assistant", "system", "tool", "function_call", "observation", *_SHAREGPT)
_MORE_THAN_TEXT = ("tool_calls", "function_call", "images", "image", "image_url", "audio", "video")
_MORE_THAN_TEXT += ("reasoning", "reasoning_content", "thinking")
_NUMBER = r"(?:-?[0-9]{1,300}(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?|nan|None)"
_STRING = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""")


def asked(prompt: str, one: str, other: str) -> str:
    """A prompt as plain text. Any other text than a list of messages stays as it is."""
    turns = messages(prompt)
    return _joined(_turns(unanswered(turns, one, other))) if turns else prompt


def shared_turns(one: str, other: str) -> str:
    """The prompt: all that two conversations share, short of their last turns."""
    return _split(one, other)[0]


def own_turns(one: str, other: str) -> str:
    """The response: the rest of the first conversation."""
    return _split(one, other)[1]


def each_pair(chosen: str, rejected: str) -> list[list[str]]:
    """`pairs_within`, as cells. A conversation is one response."""
    found = pairs_within(chosen, rejected)
    if found is None:
        return [[chosen, rejected]]
    return [
        [x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in pair]
        for pair in found
    ]


def pairs_within(chosen: Any, rejected: Any) -> list[tuple[Any, Any]] | None:
    """If either side lists responses: just enough pairs of a winner and a loser to name all.

    A loser that is among the winners stands against itself.
    """
    one, other = parsed(chosen), parsed(rejected)
    if _lists_like(other, one):
        winners, losers = [chosen], other
    elif _lists_responses(one, other):
        winners, losers = one, other if isinstance(other, list) else [rejected]
    else:
        return None
    winners, losers = ([x for x in side if x is not None] for side in (winners, losers))
    if not (winners and losers):
        return []
    beaten = next((x for x in losers if x not in winners), None)
    pairs = [(x if x in winners else winners[0], x) for x in losers]
    return pairs + [(x, x if beaten is None else beaten) for x in winners[1:]]


def _lists_like(values: Any, one: Any) -> bool:
    """Whether `values` is a list of what `one` is one of."""
    if not isinstance(values, list):
        return False
    if isinstance(one, list):
        several = bool(values) and all(isinstance(x, list) for x in values)
        return several and not any(isinstance(x, list) for x in one)
    numbers = bool(values) and all(isinstance(x, int | float) for x in values)
    same_kind = not numbers or bool(re.fullmatch(r"[-0-9.]+", str(one)))
    return isinstance(one, dict) or (same_kind and not messages(values))


def _lists_responses(winners: Any, losers: Any) -> bool:
    """Whether `winners` is a list of responses, and not the tokens, turns or parts of one."""
    if not (isinstance(winners, list) and winners):
        return False
    if not isinstance(losers, list):
        return isinstance(losers, str) and all(isinstance(x, str) for x in winners)
    both = [x for x in winners + losers if x is not None]
    if all(isinstance(x, str) for x in both):  # Two dialogues share their first turn.
        return min(len(winners), len(losers)) < 2 or winners[0] != losers[0]
    ids = len(winners) == 1 and all(isinstance(x, int) for x in both)
    return ids or all(isinstance(x, list) and messages(x) for x in both)


def messages(value: Any) -> list[Message] | None:
    """A conversation or one message, or the text of either, with `role` and `content`."""
    value = parsed(value)
    turns = value if isinstance(value, list) else [value]
    if not turns or not all(isinstance(x, dict) for x in turns):
        return None
    if all("role" in x and ("content" in x or x["role"] in _SPEAKERS) for x in turns):
        return turns
    if all("value" in x and x.get("from") in _SPEAKERS for x in turns):
        roles = (str(x["from"]) for x in turns)
        others = ({k: v for k, v in x.items() if k not in ("from", "value")} for x in turns)
        return [
            dict(role=_SHAREGPT.get(role, role), content=x["value"]) | rest
            for role, x, rest in zip(roles, turns, others, strict=True)
        ]
    return None


def unanswered(turns: list[Message], one: Any, other: Any) -> list[Message]:
    """A conversation without its last turn, if that is one of the two responses."""
    ((role, content),) = _turns(turns[-1:])
    ends = (_turns(found[-1:])[0][1] if (found := messages(x)) else x for x in (one, other))
    return turns[:-1] if role == "assistant" and content in ends else turns


def turns_in_common(one: list[Message], other: list[Message]) -> int:
    """How many leading messages say the same, short of the last."""
    return _in_common(_turns(one), _turns(other))


def parsed(value: Any) -> Any:
    """The list or record that a text spells, as JSON or as pandas saves it; or else the value."""
    if not (isinstance(value, str) and value.lstrip()[:1] in ("[", "{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        pass
    if re.fullmatch(rf"\s*\[\s*({_NUMBER}(,?\s+|\s*(?=])))+]\s*", value):
        numbers = re.findall(_NUMBER, value)  # As NumPy prints them, or with `nan`.
        return [
            None if x in ("nan", "None") else float(x) if x.strip("-0123456789") else int(x)
            for x in numbers
        ]
    try:
        with_commas = _as_lists(value)
        with warnings.catch_warnings(action="ignore"):
            found = ast.literal_eval(with_commas)
        return json.loads(json.dumps(found)) if repr(found) == with_commas else value
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def parsed_json(text: str) -> str:
    """The same, as JSON."""
    return json.dumps(parsed(text))


def _as_lists(text: str) -> str:
    """NumPy's arrays, as Python would print lists. Only what lies between strings changes."""
    pieces = _STRING.split(text)
    for i in range(0, len(pieces), 2):
        gap = re.sub(r"array\(|, dtype=object\)", "", re.sub(r"\s+", " ", pieces[i]))
        pieces[i] = re.sub(r"^ $|(?<=[]}]) (?=[{[])", ", ", gap)
    return "".join(pieces)


def _split(one: str, other: str) -> tuple[str, str]:
    turns, others = messages(one), messages(other)
    if turns and others:
        shared = turns_in_common(turns, others)
        return _joined(_turns(turns[:shared])), _joined(_turns(turns[shared:]))
    pieces = one.split(ASSISTANT)
    shared = _in_common(pieces, other.split(ASSISTANT))
    prompt = "".join(piece + ASSISTANT for piece in pieces[:shared])
    return prompt, _joined(_turns(turns)) if turns and not shared else one[len(prompt) :]


def _in_common(one: Sequence[object], other: Sequence[object]) -> int:
    most = min(len(one), len(other)) - 1
    return next((i for i in range(most) if one[i] != other[i]), most)


def _turns(turns: list[Message]) -> list[tuple[str, str]]:
    """Roles and contents. A message that is more than text, as a tool call is, stays JSON."""

    def content(message: Message) -> str:
        if isinstance(message.get("content"), str) and not any(map(message.get, _MORE_THAN_TEXT)):
            return message["content"]
        return json.dumps(message, ensure_ascii=False, sort_keys=True)

    return [(str(message["role"]), content(message)) for message in turns]


def _joined(turns: list[tuple[str, str]]) -> str:
    if len(turns) == 1:
        return turns[0][1]
    return "\n\n".join(f"{role}: {content}" for role, content in turns)
