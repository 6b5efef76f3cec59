"""Public sets of preferences, fetched from pinned commits and checked against their checksums.

Files are looked for in the folder that the variable `BTJAX_DATA` names, and then in the user's
cache folder. Nothing is downloaded until it is asked for.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pooch

from btjax.errors import InputError, listed
from btjax.results.preferences import Preferences
from btjax.workflows.read import read

__all__ = ["DATASETS", "fetch", "load"]

_HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Dataset:
    """A public set.

    Attributes:
        description: What it holds, and who labelled it.
        licence: That of its source.
        credit: Whom to credit.
        source: Its repository on GitHub, commit and folder.
        files: The SHA-256 of each file. The first is the main one.
        reading: The keywords with which `btjax.read` reads that.
    """

    description: str
    licence: str
    credit: str
    source: str
    files: Mapping[str, str] = field(repr=False)
    reading: Mapping[str, Any] = field(default_factory=dict)


DATASETS: Mapping[str, Dataset] = {
    "llmfao": Dataset(
        "Up to 59 LLM responses to each of 13 prompts, compared by 124 crowd workers. "
        "gpt4-comparisons.csv is model-labelled, and the JSON Lines files hold the texts.",
        "CC BY 4.0",
        "Dmitry Ustalov; the responses are from llmonitor.com",
        "dustalov/llmfao/9e224e94a40129fd6e1e1529b962307e84af40da",
        {
            "crowd-comparisons.csv": "106564a4bf06f047a4662979384313c22d9b4ca901e780f9e8419f8e5581adb1",
            "gpt4-comparisons.csv": "601c1b35438b00cb9b338e59bea74af17143ca9a91aff2403ba62f2c6db560d1",
            "prompts.jsonl": "917d233b18976244edf967be9d252ff344c024d9d4ed07780f12190becc3e9fc",
            "results.jsonl": "a0336dfc740d2e513bf111911681f5eb214f41b1e6426cec76791f576df42df2",
        },
    ),
    "arena": Dataset(
        "1,670,250 votes by Chatbot Arena's users on 129 models, to 2024-08-14, summed by pair.",
        "BSD-3-Clause (the repository's)",
        "Chatbot Arena and its users; as published with leaderbot",
        "suquark/leaderbot/b9a8e16dff01960f9f9706effa23b37a9d1f621d/leaderbot/data",
        {
            "chatbotarena_20240814.json": "25dfb900a5f61ad87c3b4bc29d1cf9d8b1bd80fb3fe0463c68943246f21d532d"
        },
    ),
    "light_field": Dataset(
        "25 distortions of each of 14 light-field scenes, compared by 29 observers.",
        "MIT",
        "the authors of pwcmp (mantiuk/pwcmp)",
        "mantiuk/pwcmp/07876b296a22b8e5fc25bef320f8cb26dc752b11/examples",
        {
            "lf_quality_pwcmps.csv": "e1685475088201f7d3f9fb2d4e56fb9eb0bef319a754a8e312f5fe86304ce6d6"
        },
        dict(
            prompt="scene",
            a=["dist_type1", "dist_level1"],
            b=["dist_type2", "dist_level2"],
            winner="selected",
            labels="1,2",
        ),
    ),
    "soccer": Dataset(
        "The win probabilities of 10 simulated football agents, as a matrix.",
        "Apache-2.0",
        "Google DeepMind's OpenSpiel",
        "google-deepmind/open_spiel/112b77704631fc2ce7ad8e4581f6ca09798ce15a"
        "/open_spiel/data/paper_data/response_graph_ucb",
        {"soccer.txt": "b8e24989add98f4e494fb383d2e4ffaeac7db5f43324b290497395f7cdf66726"},
    ),
}


def fetch(name: str, file: str | None = None, *, download: bool = True) -> Path:
    """The path of one file of a set, by default its main one.

    Args:
        name: A key of `DATASETS`, which also has the set's licence and credit.
        file: One of its `files`.
        download: Whether to download a file that is not there yet.

    Raises:
        InputError: If the file cannot be had. The message says what to fetch, and where to put it.
    """
    if name not in DATASETS:
        raise InputError(f"There is no set {name!r}, only {listed(list(DATASETS))}.")
    dataset = DATASETS[name]
    file = file or next(iter(dataset.files))
    if file not in dataset.files:
        raise InputError(f"{name} has no file {file!r}, only {listed(list(dataset.files))}.")
    url, checksum = f"{_HOST}/{dataset.source}/{file}", dataset.files[file]

    own = os.environ.get("BTJAX_DATA")
    if own and (path := Path(own, name, file).expanduser()).is_file():
        if pooch.file_hash(str(path)) != checksum:
            raise InputError(f"{path} has been changed. Replace it with {url}.")
        return path
    cached = Path(pooch.os_cache("btjax"), "data", name, file)
    cause = "It has not been downloaded."
    if download or (cached.is_file() and pooch.file_hash(str(cached)) == checksum):
        try:
            return Path(str(pooch.retrieve(url, checksum, file, cached.parent)))
        except OSError as error:
            cause = f"The download failed ({type(error).__name__})."
        except ValueError:
            cause = "The download does not match its checksum."
    raise InputError(
        f"{name}/{file} is not here. {cause} Fetch {url} and save it as {cached}, or as "
        f"{name}/{file} in the folder that BTJAX_DATA names."
    )


def load(name: str, *, download: bool = True) -> Preferences:
    """A set's main table, as `btjax.read` gives it. `audit` and `leaderboard` take it too.

    The arguments are those of `fetch`.
    """
    path = fetch(name, download=download)
    if name != "arena":
        return read(path, **DATASETS[name].reading)
    stored = json.loads(path.read_bytes())
    names = np.array(stored["models"], object)[np.array(stored["X"]).T]
    columns = "model_a", "model_b", "wins_a", "wins_b", "ties", "both_bad"
    return read(dict(zip(columns, map(np.copy, [*names, *np.array(stored["Y"]).T]), strict=True)))
