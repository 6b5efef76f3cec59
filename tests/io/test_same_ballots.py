"""One set of ballots, in every layout and every form, shuffled."""

import random

import numpy as np
import pytest

import btjax
from btjax.io.layouts.known import BALLOT_LAYOUTS, PREFLIB
from btjax.table.table import Kind
from tests.io.ballots import CHOICES, FLAGS, RANKINGS, cast, drawn, tallied, written
from tests.io.forms import FORMS, TEXTS, crossed

LAYOUTS = [*RANKINGS, *CHOICES]


def test_every_layout_is_written():
    assert {*LAYOUTS, PREFLIB} >= {layout.name for layout in BALLOT_LAYOUTS}


@pytest.mark.parametrize(("layout", "form"), crossed(LAYOUTS, FORMS))
def test_every_layout_in_every_form(tmp_path, layout, form):
    rng = random.Random(f"{layout} {form}")
    ballots = drawn(rng, rng.sample(TEXTS, len(TEXTS)), layout)
    source = FORMS[form](tmp_path, written(ballots, layout, rng))
    assert cast(source, **FLAGS.get(layout, {})) == tallied(ballots)


@pytest.mark.parametrize(("family", "kind"), [(RANKINGS, Kind.rankings), (CHOICES, Kind.choices)])
def test_the_table_is_the_same_to_the_last_index(family, kind):
    rng, found = random.Random(0), []
    ballots = drawn(rng, list("uvwxyz"), next(iter(family)), 28)  # Too few to show a scale.
    for layout in family:
        read = btjax.read(written(ballots, layout, rng), **FLAGS.get(layout, {}))
        table, own = read._table, read._table.ballots
        assert (read.layout, read.warnings) == (layout.split(",")[0], [])
        assert (table.kind, table.origin.ordered) == (kind, False)
        found.append([table.names, table.counts, own.entries.starts, own.response, own.rank])
    np.testing.assert_equal(found, found[:1] * len(found))
