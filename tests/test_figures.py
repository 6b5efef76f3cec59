"""The numbers that the figures plot."""

import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.designs.synthetic import dense
from paper_figures.catalogue import save

pytestmark = pytest.mark.slow


@pytest.fixture
def numbers(tmp_path):
    def numbers(figure):
        path = save(figure, tmp_path)
        assert path.read_bytes().startswith(b"%PDF")
        assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        return pd.read_csv(path.with_suffix(".csv"))

    return numbers


def test_the_declaration(numbers):
    table = numbers(1)
    assert_allclose(table.logit @ table.witness, np.log(25 / 21))


def test_the_conditions_vanish_together(numbers):
    table = numbers(2)
    zero = table[["distance", "circulation", "omega"]] < 1e-13
    assert zero.eq(table.cyclic_size == 0, axis=0).all(axis=None)


def test_the_boundary(numbers):
    table = numbers(3)
    assert table.verdict.unique().tolist() == ["unidentifiable", "scalar", "obstructed"]
    assert table.groupby(["a", "b"]).logit.agg(np.ptp).round(9).tolist() == [0, 2, 0, 0, 0, 0]


def test_the_split(numbers):
    table = numbers(4)
    parts = table[["gradient", "curl", "harmonic"]].to_numpy()
    assert_allclose(parts.sum(axis=1), table.logit)
    assert_allclose(np.triu(parts.T @ parts, 1), 0, atol=1e-10)
    assert_allclose(dense(table[["a", "b"]].to_numpy()) @ parts[:, 1:], 0, atol=1e-10)
    assert np.all(np.sum(parts**2, axis=0) > 0.5)


def test_sensitivity(numbers):
    table = numbers(5)
    slopes = table.query("panel == 'jacobian'").eval("slope * H * (1 - H)")
    assert set(slopes.round(9)) == {-1, 0, 1}
    found = table.query("votes >= 5").groupby("flipped").found
    assert found.min()["most lopsided"] > 0.9
    assert found.max()["median"] > 0.9


def test_level_and_power(numbers):
    table = numbers(6).set_index(["cyclic_rms", "votes"])
    assert table.exact[0].max() < 0.065
    assert table.chi_squared[0, 3] > 0.075
    assert_allclose(table.majority_cycle[0][[1, 3]], [0.87, 0.71], atol=0.04)
    assert table.exact[0.7, 21] > 0.85


@pytest.mark.real_data
def test_real_data(numbers, data, monkeypatch):
    monkeypatch.setenv("BTJAX_DATA", str(data))
    table = numbers(7).set_index("name")
    assert set(table.verdict[["Chatbot Arena", "UKPConvArg1"]]) == {"obstructed"}
    assert set(table.verdict[["LLMFAO", "MT-Bench, people", "Light field"]]) == {"inconclusive"}
    assert_allclose(table.effect["Chatbot Arena"], 0.073, atol=0.001)
    assert table.x.count() == 129


@pytest.mark.real_data
def test_real_floors_keep_to_pinskers_inequality(numbers, data, monkeypatch):
    monkeypatch.setenv("BTJAX_DATA", str(data))
    table = numbers(11)
    floors = table.query("panel == 'floor'")
    assert len(floors) == 8
    assert (floors.upper >= floors.effect**2 / 8).all()
    assert (table.lower <= table.estimate).all()


def test_a_figure_with_no_data_is_skipped_aloud(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BTJAX_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    monkeypatch.setattr("sys.argv", ["", "--out", str(tmp_path / "out"), "--only", "7", "1"])
    runpy.run_module("paper_figures")
    assert "Skipped figure 7: arena/" in capsys.readouterr().err
    assert len(list((tmp_path / "out").iterdir())) == 3


def test_the_floor(numbers):
    table = numbers(8)
    assert np.all(np.diff(table.bound - table.entropy) > 0)
    for head, limit in ((table.scalar, table.bound), (table.cyclic, table.entropy)):
        assert (head - limit).between(-1e-6, 0.002).all()


def test_voters_fake_a_cycle_and_hide_one_only_if_taken_as_independent(numbers):
    found = numbers(9).groupby(["truth", "unit"]).p_value.agg(lambda p: np.mean(p <= 0.05))
    # At a level of 5%, 7 or more of the 40 sets are obstructed with a chance of 0.3%.
    assert found["no cycle", "vote"] >= 7 / 40 > found["no cycle", "voter"]
    assert found["a cycle", "voter"] > found["a cycle", "vote"] + 0.3


def test_evidence_grows_over_rounds_only_where_there_is_a_cycle(numbers):
    reached = numbers(10).groupby(["cyclic_rms", "prompt"]).e_value.max() >= 20
    assert reached[0].mean() < 0.1 < 0.8 < reached[0.8].mean()
