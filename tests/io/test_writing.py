import csv
import os
import stat

import pandas as pd
import pytest

import btjax
from btjax.io.export.writing import drafting
from tests.examples import CYCLE, counts, run


def test_formulas_are_inert_in_csv_and_whole_elsewhere(tmp_path):
    names = ["=1+1", "@SUM(A1)", "\t-x", "-1", "'=x"]
    result = btjax.audit(pd.DataFrame(dict(winner=names[1:], loser=names[:-1])))
    for name in ("r.csv", "r.parquet"):
        result.write(tmp_path / name, "rewards")
    written = {
        row["response"] for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    }
    assert written == {"'=1+1", "'@SUM(A1)", "'\t-x", "-1", "''=x"}
    assert set(pd.read_parquet(tmp_path / "r.parquet").response) == set(names)


def test_the_input_is_never_overwritten(write, tmp_path):
    text = counts(q=CYCLE).to_csv()
    path = write(text)
    (tmp_path / "link.csv").symlink_to(path)
    for target in ("table.csv", "link.csv", "absent/t.csv", "t.docx"):
        assert run("audit", tmp_path / "t*.csv", "--output", tmp_path / target).exit_code == 2
        with pytest.raises(btjax.InputError):
            btjax.audit(path).write(tmp_path / target)
    assert path.read_text() == text


def test_a_failed_write_leaves_the_old_file(write, monkeypatch):
    old, result = write("old", "out.csv"), btjax.audit(counts(q=CYCLE))
    monkeypatch.setattr("pathlib.Path.replace", lambda *_: open("/"))  # noqa: SIM115
    with pytest.raises(btjax.InputError, match="Is a directory"):
        result.write(old, overwrite=True)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@pytest.fixture(scope="module")
def audit():
    return btjax.audit(counts(q=CYCLE))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("bits", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_mode_and_its_links(audit, write, tmp_path, bits):
    old, link = write("old", "out.csv"), tmp_path / "link.CSV"
    old.chmod(bits)
    os.utime(old, (0, 0))
    link.symlink_to("out.csv")
    audit.write(link, overwrite=True)
    assert (mode(old), os.readlink(link)) == (bits, "out.csv")
    assert "obstructed" in old.read_text()
    assert old.stat().st_mtime > 0


def test_a_draft_is_private_and_a_new_file_has_the_usual_mode(write, tmp_path):
    with drafting(tmp_path / "new.csv") as draft:
        draft.write_text("secret")
        assert mode(draft.parent) == 0o700
    assert mode(tmp_path / "new.csv") == mode(write("usual"))


def test_a_report_keeps_the_mode_of_the_page_that_it_replaces(audit, write, tmp_path):
    old, link = write("old", "old.HTM"), tmp_path / "link.html"
    old.chmod(0o600)
    link.symlink_to(old)
    btjax.write_report(audit, link, overwrite=True)
    assert (mode(old), link.is_symlink()) == (0o600, True)
    assert "</html>" in old.read_text("utf-8")


@pytest.mark.parametrize("name", ["other.csv", "other", "other.html.csv", ".html"])
def test_a_report_needs_the_ending_of_a_page(audit, write, name):
    other = write("votes", name)
    refused = run("audit", "absent.csv", "--report", other)
    assert (refused.exit_code, ".html or .htm" in refused.stderr) == (2, True)
    with pytest.raises(btjax.InputError, match=r"\.html or \.htm"):
        btjax.write_report(audit, other)
    assert other.read_text() == "votes"


OBSTACLES = {
    "another kind": lambda path: path.symlink_to("votes.parquet"),
    "read-only": lambda path: path.touch(0o444),
    "a pipe": os.mkfifo,
    "symbolic links": lambda path: path.symlink_to(path),
    "folder that exists": lambda path: path.symlink_to(f"absent/{path.name}"),
}


@pytest.mark.parametrize("cause", OBSTACLES)
@pytest.mark.parametrize(("flag", "name"), [("--report", "out.html"), ("--output", "out.csv")])
def test_what_is_in_the_way_is_refused_before_any_work(audit, write, tmp_path, flag, name, cause):
    other, target = write("votes", "votes.parquet"), tmp_path / name
    OBSTACLES[cause](target)
    before = target.lstat().st_ino
    refused = run("audit", "absent.csv", flag, target)
    assert (refused.exit_code, cause in refused.stderr) == (2, True)
    with pytest.raises(btjax.InputError, match=cause):
        btjax.write_report(audit, target) if flag == "--report" else audit.write(target)
    assert (target.lstat().st_ino, other.read_text()) == (before, "votes")


def test_a_template_is_saved_whole_or_not_at_all(tmp_path, monkeypatch):
    def fill_the_disk(file):
        file.write("prompt,a")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(csv, "writer", fill_the_disk)
    refused = run("demo", "--save", tmp_path / "template.csv")
    assert (refused.exit_code, "No space left" in refused.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
