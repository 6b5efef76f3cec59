"""Columns of codes whose names are stored with the table, as Hugging Face's `ClassLabel` is."""

import json
from collections.abc import Iterator
from typing import Any

from btjax.io.columns import EACH

KEY = b"huggingface"  # In the metadata of a Parquet file or an Arrow table.


def class_names(metadata: bytes | None) -> dict[str, list[str]]:
    """The names of the codes 0, 1 and so on, by the path of each value that has them."""
    try:
        return dict(_named(json.loads(metadata or "")["info"]["features"], ()))
    except (ValueError, LookupError, TypeError):
        return {}


def _named(feature: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    if isinstance(feature, list):
        yield from _named(feature[0], (*path, EACH))
    elif isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        yield ".".join(path), list(map(str, feature["names"]))
    elif isinstance(feature, dict) and isinstance(feature.get("_type"), str):
        yield from _named(feature.get("feature"), (*path, EACH))
    elif isinstance(feature, dict):
        for key, each in feature.items():
            yield from _named(each, (*path, key))
