import pandas as pd
import pytest

from tests.cli.process import finish, start

pytestmark = pytest.mark.slow

ASCII = dict(LC_ALL="C", PYTHONUTF8=None)


def test_messages_keep_their_names_in_an_ascii_locale(write):
    path = write("a,b,choix_é\nx,y,égalité\n", "données.csv")
    status, _, err = finish(start("audit", path, "--winner", "choix_é", env=ASCII))
    assert status == 2
    assert "'égalité'" in err


def test_names_are_printed_even_where_python_is_held_to_ascii(write):
    env = ASCII | dict(PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
    status, _, err = finish(start("audit", write("a,b,winner\nx,y,égalité\n"), env=env))
    assert (status, "'égalité'" in err) == (2, True)


@pytest.mark.parametrize(
    ("env", "name"),
    [
        (ASCII, "模型"),
        (dict(PYTHONIOENCODING="ascii"), "模型"),
        (dict(PYTHONIOENCODING="cp437"), r"\u6a21\u578b"),
    ],
)
def test_results_keep_their_names_where_the_encoding_can(tmp_path, env, name):
    (folder := tmp_path / "données").mkdir()
    source, target = folder / "票.parquet", folder / "順位.csv"
    pd.DataFrame(dict(a=["模型"], b=["Zoë"], wins_a=[7], wins_b=[3])).to_parquet(source)
    args = "leaderboard", source, "--reference", "Zoë", "--output", target
    with (tmp_path / "out").open("w") as file:
        assert finish(start(*args, env=env, stdout=file)) == (0, None, "")
    assert name.encode() in (tmp_path / "out").read_bytes()
    assert list(pd.read_csv(target).name) == ["模型", "Zoë"]
