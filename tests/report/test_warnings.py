import ast
import string
from pathlib import Path

import btjax
from btjax.notices import Notice
from btjax.report.warnings import SENTENCES, sentences


def test_every_notice_has_a_sentence_with_just_its_values_and_no_sentence_is_idle():
    given = {}
    for path in Path(btjax.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Notice":
                given[node.args[0].value] = {keyword.arg for keyword in node.keywords}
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
