import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from crosspose.cli import evaluate as command_module
from crosspose.cli.data_options import cache_folder
from crosspose.evaluation import PROTOCOLS, evaluate, summarize, write_report
from crosspose.evaluation.cache import open_cache


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def pictures(self, kind):
        return sum(source.startswith(f"data:image/{kind}") for source in self.sources)


def test_the_help_names_every_protocol():
    assert set(PROTOCOLS) <= set(re.findall(r"[\w-]+", command_module._PROTOCOLS))


def test_a_paper_s_table_with_a_sweep_and_a_report(command, population, cache, tmp_path):
    line = ["evaluate", "multipie-pairs", population, "--split", 10, "--jobs", 1, "--cache", cache]
    line += ["--method", "cca:n_components=2,6"]
    done = command(*line, "--report", tmp_path / "r.html", "--pictures")
    assert re.search(r"mean of the cells \(printed\) .* 67\.09 ", done.stdout)
    assert "are rendered" in done.stderr
    assert "not comparable" in done.stderr
    page = Page(tmp_path / "r.html")
    assert all(source.startswith("data:") for source in page.sources)
    assert min(map(page.pictures, ("svg", "png", "jpeg"))) >= 3
    for heading in "cca:n_components=6: gain over nc", "Table 6", "nominal pose", "Versions":
        assert heading in page.text

    records = list(map(json.loads, command(*line, "--format", "json").stdout.splitlines()))
    ours = [r for r in records if r["method"] == "cca:n_components=6" and r["figure"] == "rank"]
    assert sum(r["by"] == "gallery_pose+pose" for r in ours) == 6
    protocol = replace(PROTOCOLS["multipie-pairs"], split=10)
    expected = evaluate(protocol, population, "cca:n_components=6", cache=cache).rank()
    assert [ours[0][key] for key in expected._fields] == pytest.approx(expected, abs=1e-6)
    assert f"{100 * expected.value:.1f} [" in done.stdout


def test_users_text_stays_text(command, few, tmp_path):
    names = {"001": "<script>x</script>", "002": "=1+1", "003": "[red]$\\frac$", "004": "김 {{7}}"}
    with (tmp_path / "m.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[s.path, names[s.person], s.get("pose"), names[s.person]] for s in few]
        csv.writer(file).writerows([["path", "name", "pose", "Team"], *rows, ["gone.png", "=1+1"]])
    line = ["evaluate", "custom", tmp_path / "m.csv", "--gallery", "pose=05_1", "--by", "Team"]
    line += ["--method", "nc", "--jobs", 1, "--no-cache"]
    done = command(*line, "--report", tmp_path / "r.html", status=1)
    assert "gone.png" in done.stderr
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert all(name in page.text and name in done.stdout for name in names.values())
    table = csv.DictReader(io.StringIO(command(*line, "--format", "csv", status=1).stdout))
    assert {"'=1+1", "김 {{7}}"} < {row["group"] for row in table}
    assert not (tmp_path / "usual-cache" / "crosspose").exists()


def test_a_finished_run_leaves_no_cache_and_a_stopped_one_says_where(
    command, population, samples, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), cache_folder(None, False) as folder:
        with open_cache(folder), cache_folder(None, False):
            pass
        assert list(folder.iterdir())  # the run that finished left it to the other
        raise KeyboardInterrupt
    (left,) = folder.iterdir()
    assert str(left) in capsys.readouterr().err
    command("evaluate", "multipie-lights", population, "--method", "nc", "--jobs", 1)
    assert not list(folder.iterdir())
    rows = "".join(f"{sample.path},{sample.person}\n" for sample in samples[::2])
    (tmp_path / "own.csv").write_text("path,person\n" + rows)
    command("train", "own.csv", "--method", "nc", "--jobs", 1, cwd=tmp_path)
    assert not list(folder.iterdir())


def test_a_licensed_set_s_faces_stay_out_of_the_report(population, cache, tmp_path):
    summary = summarize(evaluate("multipie-lights", population, "nc", cache=cache))
    assert summary.mistakes
    write_report(tmp_path / "r.html", [summary])
    page = Page(tmp_path / "r.html")
    assert page.pictures("svg") == len(page.sources) > 0
    assert "SSR + LPQ (printed)" in page.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--report", "m.csv"], "ends in .html"),
        (["--by", "age"], "no column 'age'"),
        (["--gallery", "pose=front"], "nothing has pose=front"),
        (["--split", "100"], "too few"),
    ],
)
def test_mistakes_are_explained(command, population, options, cause):
    done = command("evaluate", "multipie-lights", population, *options, status=2)
    assert cause in done.stderr
