import json

import btjax
from btjax.report.audit.terminal import render
from tests.examples import CYCLE, counts


def test_names_cannot_drive_the_terminal():
    name = "\x1b[2J[bold]\n\u202e" + "long" * 50
    result = btjax.audit(counts(**{name: CYCLE}).replace("x", name))
    text = render(result, name[:9])
    assert {c for c in text if not c.isprintable()} <= {"\n", "\xa0"}
    assert r"\x1b[2J[bold]" in text
    assert max(map(len, text.splitlines())) <= 80
    assert name in json.loads(json.dumps(result.to_dict()))["prompts"][0]["rewards"]
