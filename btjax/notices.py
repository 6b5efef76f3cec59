"""What a user should know about a result, before it is put into words."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, init=False)
class Notice:
    """A code and its values, as in `Notice("undecided", prompts=3)`.

    `report/warnings.py` has one sentence for each code.
    """

    code: str
    values: dict[str, Any]

    def __init__(self, code: str, **values: Any) -> None:
        self.__dict__.update(code=code, values=values)
