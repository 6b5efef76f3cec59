import pytest

from btjax.report.numerals import p_figure


@pytest.mark.parametrize(
    ("p_value", "draws", "text"),
    [
        (1 / 1025, 1024, "p ≤ 0.001"),
        (1 / 769, 768, "p ≤ 0.002"),
        (1 / 1000, 999, "p ≤ 0.001"),
        (1e-30, 256, "p ≤ 0.004"),
        (0.0431, 128, "p = 0.043"),
    ],
)
def test_a_bound_is_rounded_up(p_value, draws, text):
    assert p_figure(p_value, draws) == text
