import btjax
from tests.examples import CYCLE, counts


def test_jupyter_shows_every_result_with_its_text_escaped():
    frame = counts(q=CYCLE).replace("x", "<b>").assign(judge="<b>")
    for result in (btjax.audit(frame), btjax.audit(frame, by="judge"), btjax.leaderboard(frame)):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
