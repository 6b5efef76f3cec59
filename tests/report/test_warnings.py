import ast
import string
from pathlib import Path

import btjax
from btjax.inference.capability import Capability
from btjax.notices import Notice
from btjax.outcomes.choices import _OF_SETS
from btjax.outcomes.kinds import OUTCOMES
from btjax.report.priorities import ASIDES, MISREAD, NEEDLESS_BESIDE, in_order, on_screen
from btjax.report.warnings import SENTENCES, sentences


def test_every_notice_has_a_sentence_with_just_its_values_and_no_sentence_is_idle():
    given = {}
    for path in Path(btjax.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Notice":
                code = getattr(node.args[0], "value", None)
                given[code] = {keyword.arg for keyword in node.keywords}
    # The codes that are worked out: why prompts were not pooled, and those reworded for choices.
    del given[None]
    unpooled = [x.name for x in OUTCOMES if Capability.pooling not in x.supports]
    given |= {f"pooled_{reason}": set() for reason in ["rounds", *unpooled]}
    given |= {reworded: given[code] for code, reworded in _OF_SETS.items()}
    fields = {
        code: {name for _, name, *_ in string.Formatter().parse(sentence) if name}
        for code, sentence in SENTENCES.items()
    }
    assert given == fields


def test_values_are_counted_listed_and_kept_as_text():
    notices = Notice("unscored", responses=1, names=["{0}"]), Notice("large", prompts=1200)
    unscored, large = sentences(notices)
    assert unscored == "The model is scored without 1 response that it gave no score: '{0}'."
    assert large.startswith("In 1,200 large graphs ")


def test_warnings_are_ranked_and_few_and_say_nothing_twice():
    assert {*ASIDES, *MISREAD, *NEEDLESS_BESIDE}.union(
        *NEEDLESS_BESIDE.values()
    ) <= SENTENCES.keys()
    codes = "no_ties", "unreplicated", "clipped", "uneven_weights", "mirrored", "steady_votes"
    notices = in_order(map(Notice, codes))
    ranked = ["mirrored", "unreplicated", "uneven_weights", "steady_votes", "no_ties"]
    assert [each.code for each in notices] == ranked
    warnings, asides = on_screen(notices, sentences(notices))
    assert (len(warnings), asides) == (3, ["--json and --report have 2 lesser warnings too."])
    assert "".join(warnings).count("cannot be yes") == 1
    misread = [Notice("mirrored")] * 4
    assert len(on_screen(misread, sentences(misread))[0]) == 4
