"""Where a table came from, and how it was read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Names = tuple[str, ...]


class Filter(NamedTuple):
    """A condition of `--where`. Under `=` one of the values will do, and otherwise all must."""

    column: str
    operator: str
    values: Names

    @property
    def is_range(self) -> bool:
        """Whether it compares by order."""
        return self.operator not in ("=", "!=")

    def __str__(self) -> str:
        joint = " or " if self.operator == "=" else " and "
        return f"{self.column} {self.operator} {joint.join(self.values)}"


class Spelling(NamedTuple):
    """A `text` that is another way to write a `name`."""

    role: str  # `response`, `prompt` or `voter`.
    prompt: str  # The only one in which that holds, or '' for all.
    text: str
    name: str


@dataclass(frozen=True)
class Options:
    """The keywords of `read`, checked. `choices` holds the columns that were given, by role."""

    choices: dict[str, Names] = field(default_factory=dict)
    where: tuple[Filter, ...] = ()
    layout: str | None = None
    pool: bool = False
    encoding: str | None = None
    sheet: str | None = None
    sample_size: int | None = None  # `samples`, if that was a number.
    ignore: Names = ()
    exact_names: bool = False
    separator: str | None = None
    unranked: str | None = None
    from_zero: bool = False

    def columns(self) -> list[tuple[str, str]]:
        """Each column that was named, after the role that it was named for."""
        roles = {x: names for x, names in self.choices.items() if x not in ("labels", "grades")}
        roles["where"] = tuple(each.column for each in self.where)
        return [(role, name) for role, names in roles.items() for name in names]


@dataclass(frozen=True, eq=False)
class Origin:
    """Enough to describe a source, and to read it again as it was read."""

    source: Any = None  # The frame, or the files' absolute paths.
    options: Options = field(default_factory=Options)  # What the user said.
    layout: str | None = None  # The name of the layout that was used.
    roles: dict[str, Names] = field(default_factory=dict)  # The columns that were read, by role.
    ordered: bool = True  # Whether the rows say which response was shown first.
    deterministic: bool = False  # Whether they are a judge's that was seen never to change them.
    library: str = "pandas"  # The one that tables of results go back to by default.
    files: tuple[Path, ...] = ()  # The files that hold the comparisons.
    other_files: tuple[Path, ...] = ()  # Any others read. No output may overwrite either kind.
    version: tuple[Any, ...] = ()  # What changes if the source does.
    verbatim: bool = True  # Whether the names are the user's own texts, and all of them.
    in_texts: bool = False  # Whether no column names the prompts, but responses start with them.
    unused: Names = ()  # If the table is one graph, the columns that were not read.
    text_columns: Names = ()  # If the responses have names, the columns of `a`'s and `b`'s texts.
    model_columns: Names = ()  # If they are texts, those of the models that wrote them.
    context_columns: Names = ()  # Those that a training set repeats.
    has_voters: bool = False  # Whether any file names them, in a column or by its headings.
    header: Names = ()  # All the columns of the source.
    spellings: tuple[Spelling, ...] = ()  # The names that were read as others.

    def columns(self) -> dict[str, list[str]]:
        """The columns in each role, each once."""
        return {role: list(dict.fromkeys(names)) for role, names in self.roles.items()}

    def covariates(self) -> list[str]:
        """Their names, as the user gave them."""
        columns = self.roles.get("covariates", ())
        return [",".join(dict.fromkeys(columns[i : i + 2])) for i in range(0, len(columns), 2)]
