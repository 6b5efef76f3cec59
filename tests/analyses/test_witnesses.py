import btjax
from tests.examples import CYCLE, counts


def test_the_audit_says_whether_the_top_response_is_beaten():
    unbeaten = [("x", "y", 99, 1, 0), ("y", "z", 99, 1, 0), ("x", "z", 60, 40, 0)]
    beaten, safe = (
        p.top for p in btjax.audit(counts(a=[*CYCLE, ("u", "v", 1, 0, 0)], b=unbeaten)).prompts
    )
    assert (beaten.name, beaten.beaten_by, beaten.probability, beaten.votes) == ("x", "z", 0.85, 20)
    assert (safe.name, safe.beaten_by) == ("x", None)
