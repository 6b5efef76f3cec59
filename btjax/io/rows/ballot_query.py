"""The SQL that gives a row to each entry of a ballot, in the columns of `row_query.py`.

Both `a` and `b` hold the response, and `outcome` its place.
"""

from btjax.io.rows import prompts
from btjax.io.rows.row_query import RowQuery
from btjax.io.sql import answered, filled, key, literal

BALLOT_KEY = "grp, prompt, ballot"  # The columns that together identify a ballot.
UNEVEN = "uneven lists"  # In `outcome`, where responses and their places differ in number.


class BallotQuery(RowQuery):
    """A ballot lies in several rows, in one cell, in several columns, or in lists."""

    def _entries(self, rows: str) -> str:
        layout = self.layout
        if layout.in_several_rows:
            name, (place,) = self._name(self.named(layout.response)), self.named(layout.outcomes)
            cells = f"{name} side_a, {place} place, NULL::BIGINT entry, {self._ballot()} ballot"
            return f"(SELECT *, {cells} FROM {rows})"
        if layout.response:
            names, places = (
                f"({x} ->> '$[*]')" for x in self.named(layout.sides + layout.outcomes)
            )
            uneven = f"[(to_json({places})::VARCHAR, '{UNEVEN}')]"
            entries = f"if(len({names}) != len({places}), {uneven}, list_zip({names}, {places}))"
            name = self._name(["pair[1]"])
        elif layout.ranks:
            names = ", ".join(map(literal, layout.ranks))
            places = ", ".join(self.named(layout.ranks))
            entries, name = f"list_zip([{names}], [{places}])", "pair[1]"
        else:
            entries, name = f"""from_json({self._parsed()}, '[["VARCHAR"]]')""", "pair[1]"
        # A ballot with no entries keeps one row, by which it is counted.
        each = "unnest(entries) AS pair, unnest(range(greatest(len(entries), 1))) AS entry"
        return f"""(SELECT *, {name} AS side_a, pair[2] AS place
                    FROM (SELECT * EXCLUDE (entries), {each}
                          FROM (SELECT *, {entries} entries, {self._whole_row()} ballot
                                FROM {rows})))"""

    def _own_cells(self) -> dict[str, str]:
        layout, prompt = self.layout, "given_prompt"
        cells = dict(prompt=prompt if layout.prompt else "''", a="side_a", b="side_a")
        conversational = " OR ".join(map(prompts.may_be_conversation, (prompt, "side_a")))
        answer = "coalesce(side_a, '')" if layout.in_several_rows else "''"
        cells |= prompts.extracted(layout, prompt, answer, "''")
        cells |= dict(voter=self._voter(), game="entry" if layout.ranks else "0")
        return cells | dict(conversational=conversational, outcome=filled("place"))

    def _voter(self) -> str:
        return key(_trimmed(self.named(self.layout.voter)))

    def _name(self, cells: list[str]) -> str:
        may_be_empty = self.layout.may_be_empty and len(cells) == 1
        return f"coalesce({cells[0]}, '')" if may_be_empty else key(cells)

    def _ballot(self) -> str:
        """What tells apart those of one prompt: a digest, and then the voter's name.

        It is NULL if their column is empty. Elements of two rows' lists are never one ballot.
        """
        named = self.named(self.layout.ballot)
        cells = ", ".join([*_trimmed(named), "source_row"])
        present = f"{filled(named[0])} IS NOT NULL" if named else "true"
        return f"if({present}, concat(md5(json_array({cells})), {self._voter()}), NULL)"

    def _parsed(self) -> str:
        layout = self.layout
        if layout.ranking:
            separator = literal(layout.separator or ">")
            return f"ranking_entries({_as_list(self.named(layout.ranking))}, {separator})"
        codes, picks = ", ".join(literal(label.strip().lower()) for label in layout.labels), []
        for cell in (*self.named(layout.choice + layout.worst), "NULL")[:2]:
            position = rf"list_position([{codes}], regexp_replace(lower(trim({cell})), '\.0$', ''))"
            picks += [
                f"coalesce({cell}, '')",
                "-1" if layout.by_name else f"coalesce({position}, 0)",
            ]
        options = f"coalesce({_as_list(self.named(layout.options))}, '')"
        return f"choice_entries({options}, {', '.join(picks)})"


def _as_list(cells: list[str]) -> str:
    """One cell holds a list. Several are its elements, of which the missing ones pad it."""
    return f"json_array({', '.join(map(answered, cells))})::VARCHAR" if cells[1:] else cells[0]


def _trimmed(cells: list[str]) -> list[str]:
    """A stray space must not split a ballot."""
    return [filled(f"trim({cell})") for cell in cells]
