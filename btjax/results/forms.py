"""Values as JSON and tables hold them."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from btjax.codes import Verdict

Columns = dict[str, np.ndarray]


def text(values: Any) -> np.ndarray:
    """A column of strings, any of which may be None."""
    return np.array(values, object)


def plain(value: Any) -> Any:
    """A result as the types that JSON has."""
    if isinstance(value, Verdict):
        return value.name
    if is_dataclass(value):
        public = (field.name for field in fields(value) if not field.name.startswith("_"))
        return {name: plain(getattr(value, name)) for name in public}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def verdict_names(codes: np.ndarray) -> np.ndarray:
    """Verdicts as text."""
    return text([verdict.name for verdict in Verdict])[codes]
