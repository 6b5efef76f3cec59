"""Tables of results, and sheets from `suggest`, for ballots, grades and weights."""

import pandas as pd
import pytest

import btjax
from tests.io.ballots import cast

TEXTS = dict(m="good", n="fair", o="bad")
ANSWERS = [dict(model=x, answer=TEXTS[x], rank=i + 1) for i, x in enumerate(TEXTS)]
SUMMARIES = [dict(text=x) for x in TEXTS.values()]
NAMES = "".join(f"# ALTERNATIVE NAME {i}: {x}\n" for i, x in enumerate(TEXTS.values(), 1))
RANKED = {("good", "fair"), ("good", "bad"), ("fair", "bad")}
CHOSEN = RANKED - {("fair", "bad")}
SOURCES = dict(
    nectar=([dict(prompt="p", answers=ANSWERS[::-1])], RANKED),
    ranks=([dict(prompt="p", **x) for x in ANSWERS], RANKED),
    rankings=([dict(prompt="p", ranking="good > fair > bad")], RANKED),
    choices=([dict(prompt="p", options=["bad", "good", "fair"], choice="good")], CHOSEN),
    rejected=([dict(prompt="p", chosen="good", rejected=["bad", "fair"])], CHOSEN),
    summaries=([dict(info=dict(id=1, post="p"), summaries=SUMMARIES, choice=0)], CHOSEN),
)


@pytest.mark.parametrize("layout", SOURCES)
def test_ballots_give_their_rows_and_their_pairs_of_texts(layout):
    rows, pairs = SOURCES[layout]
    result = btjax.audit(pd.DataFrame(rows).assign(note="mine"))
    own, training = result.to_frame("rows"), result.to_frame("training")
    assert own[["note", "btjax_verdict"]].values.tolist() == [["mine", "unidentifiable"]] * len(
        rows
    )
    assert set(zip(training.chosen, training.rejected, strict=True)) == pairs
    assert set(training.prompt) == {"p"}
    assert len(result.to_frame("comparisons")) == len(pairs)


def test_the_rows_of_preflib_are_its_orders(write):
    result = btjax.audit(write(NAMES + "2: 1,2,3\n\n1: 1,{2,3}\n", "t.toc"))
    assert result.to_frame("rows")["count"].tolist() == [2, 1]
    training = result.to_frame("training").set_index(["chosen", "rejected"])
    assert training.soft_label["fair", "bad"] == 1  # Tied for last, they were not compared.


def test_a_soft_label_is_a_share_of_the_weight():
    rows = [("x", "y", 6), ("y", "x", 1), ("y", "x", 1), ("x", "z", 0.1), ("x", "z", 0.2)]
    rows += [("z", "x", 0.3), ("x", "w", 0)]
    result = btjax.audit(pd.DataFrame(rows, columns=["winner", "loser", "w"]), weight="w")
    training = result.to_frame("training")[["chosen", "rejected", "soft_label", "votes"]]
    assert training.values.tolist() == [["x", "y", pytest.approx(0.75), 3]]
    assert result.to_frame("rows").btjax_fitted.isna().tolist() == [False] * 6 + [True]


def test_grades_are_exported_by_who_won():
    frame = pd.DataFrame(dict(a="x", b="y", winner=[1, 2, 2, 4]))
    result = btjax.audit(frame, grades="1,2,3,4")
    assert result.to_frame("training").soft_label.tolist() == [0.75]
    rows = result.to_frame("rows")
    assert (rows.btjax_fitted + rows.btjax_residual).tolist() == pytest.approx([1, 1, 1, 0])


BALLOTS = pytest.mark.parametrize(
    ("name", "text", "first"),
    [
        ("t.csv", "voter,ranking\nv,good > fair > bad\n", "good > fair > bad"),
        ("t.soc", NAMES + "1: 1,2,3\n", "good > fair > bad"),
        ("t.csv", "options,choice\n\"['good', 'fair', 'bad']\",good\n", "good > bad = fair"),
    ],
)


@BALLOTS
def test_a_filled_sheet_adds_ballots_of_two(write, name, text, first):
    sheet = "a,b,winner,btjax_reason\n" + "good,bad,b,new\n" * 2 + "good,bad,,new\n"
    found = cast([write(text, name), write(sheet, "sheet.csv")])
    assert found == {(None, first): 1, (None, "bad > good"): 2}


@pytest.mark.slow
@BALLOTS
def test_a_suggested_sheet_is_read_and_exported_beside_its_ballots(
    write, tmp_path, name, text, first
):
    path, sheet = write(text, name), tmp_path / "sheet.csv"
    filled = btjax.suggest(path, 1).to_frame().assign(winner="b")
    pd.concat([filled, filled, filled.assign(winner=None)]).to_csv(sheet, index=False)
    added = f"{filled.b[0]} > {filled.a[0]}"
    assert cast([path, sheet]) == {(None, first): 1, (None, added): 2}
    assert len(btjax.audit([path, sheet]).to_frame("rows")) == 4


def test_a_sheet_needs_the_grades_and_weights_of_its_table(write):
    path = write("a,b,winner,w\nx,y,1,2\n")
    sheet = write("a,b,winner,btjax_reason\nx,y,a,\n", "sheet.csv")
    with pytest.raises(btjax.InputError, match=r"'sheet\.csv'. Expected one of the grades '1'"):
        btjax.read([path, sheet], grades="1,2,3")
    with pytest.raises(btjax.InputError, match="has no column 'w'"):
        btjax.read([path, sheet], labels="1,2", weight="w")
