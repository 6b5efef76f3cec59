"""Who voted on what: the voters of one table, or the groups of `by` taken as voters."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from btjax.table.pooling import numbered
from btjax.table.ragged import PromptGraphs, Runs
from btjax.table.table import Rows, Table


class Panel(NamedTuple):
    """Rows that have voters, with the graphs that they lie on and the responses' names."""

    graphs: PromptGraphs
    names: list[str]
    rows: Rows
    judged: bool  # Whether the rows are probabilities.
    ordered: bool

    @classmethod
    def of(cls, table: Table) -> "Panel | None":
        """None if no row names its voter."""
        rows = table.distinct_rows
        if rows is None or not rows.voters:
            return None
        return cls(table, table.names, rows, table.logits is not None, table.origin.ordered)

    @classmethod
    def of_groups(cls, tables: Mapping[str, Table]) -> "Panel":
        """One voter for each table, on the union of their graphs."""
        responses, number = numbered([x for t in tables.values() for x in t.qualified_names()])
        starts = Runs.of(np.array([len(table.names) for table in tables.values()])).starts
        rows = [table.rows() for table in tables.values()]
        own = zip(starts[:-1], tables.values(), rows, strict=True)
        ends = [number[start + table.ends()[each.pair]] for start, table, each in own]
        ends, pair = np.unique(np.concatenate(ends), axis=0, return_inverse=True)
        _, prompt = numbered([prompt for prompt, _ in responses])
        runs, of_pair = Runs.of(np.bincount(prompt)), prompt[ends[:, 0]]
        edges = ends - runs.starts[of_pair, None]
        graphs = PromptGraphs(runs, Runs.of(np.bincount(of_pair)), edges)
        merged = Rows(
            pair=pair.ravel(),
            swapped=np.concatenate([own.swapped for own in rows]),
            counts=np.concatenate([own.counts for own in rows]),
            covariates=np.zeros((pair.size, 0)),
            voter=np.repeat(np.arange(len(rows)), [len(own.pair) for own in rows]),
            voters=list(tables),
        )
        first, names = next(iter(tables.values())), [name for _, name in responses]
        return cls(graphs, names, merged, first.logits is not None, first.origin.ordered)

    def items(self) -> Int[np.ndarray, " responses"]:
        """A number for each response, the same wherever its name is."""
        return numbered(self.names)[1]

    def own_items(self) -> dict[int, Bool[np.ndarray, " items"]]:
        """For each voter who is named as a response is, up to case and spaces: those items."""
        items = [name.strip().casefold() for name in sorted(set(self.names))]
        voters, known = (name.strip().casefold() for name in self.rows.voters), set(items)
        return {v: np.array(items, object) == x for v, x in enumerate(voters) if x in known}
