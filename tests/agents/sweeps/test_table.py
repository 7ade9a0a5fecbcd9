import numpy as np
import pytest
import scipy.stats

from agents.sweeps.results import Results
from agents.sweeps.table import markdown
from frgr_gym import InputError

HEADER = "env,variant,seed,options,status,graduated,seconds,large_success_rate\n"
ROWS = "Path,a,0,,done,True,10,1\nPath,a,1,,done,False,40,0.5\nPath,a,2,,crashed,False,,\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "results.csv").write_text(text)
        return Results(tmp_path / "results.csv").rows

    return read


def last_row(text):
    lines = [line for line in text.splitlines() if line.startswith("|")]
    heading = [line for line in lines if line.startswith("| task")][-1]
    return {h.strip(): cell.strip() for h, cell in zip(heading.split("|"), lines[-1].split("|"), strict=True)}


def test_failed_and_crashed_seeds_count_in_every_mean(read):
    row = last_row(markdown(read(HEADER + ROWS)))
    assert (row["graduated"], row["crashed"], row["updates"]) == ("1/3", "1", "-")
    assert row["success %, large n"] == "50.00 [0.00, 100.00]"
    assert (row["seconds"][:4], row["median seconds"][:4]) == ("30.0", "40.0")


def test_a_run_that_was_not_tested_is_not_scored_as_a_failure(read):
    row = last_row(markdown(read(HEADER + "Path,a,0,,done,True,10,1\nPath,a,1,,done,True,30,\n")))
    assert (row["success %, large n"], row["seconds"][:4]) == ("-", "20.0")


def test_the_interval_is_the_percentile_bootstrap(read):
    seconds = np.random.default_rng(0).exponential(50, 10)
    row = last_row(markdown(read(HEADER + "".join(f"P,a,{i},,done,True,{s},1\n" for i, s in enumerate(seconds)))))
    expected = scipy.stats.bootstrap([seconds], np.mean, method="percentile", rng=0).confidence_interval
    assert [float(end) for end in row["seconds"].strip("]").split("[")[1].split(",")] == pytest.approx(expected, 0.05)


def test_differences_are_paired_by_seed(read):
    other = "Path,b,1,,done,True,38,1\nPath,b,0,,done,True,8,1\nPath,b,7,,done,True,999,1\n"
    row = last_row(markdown(read(HEADER + ROWS + other), baseline="a"))
    assert (row["variant"], row["pairs"], row["seconds"]) == ("b", "2", "-2.0")


def test_names_stay_text(read):
    assert r"| a\|\*b\* |" in markdown(read(HEADER + "a|*b*,v,0,,done,True,1,1\n"))


def test_a_csv_saved_by_a_spreadsheet_reads_the_same(read):
    saved = (
        "\ufeff" + HEADER.upper().replace("_", " ") + ",,,\n" + ROWS.replace("True", "TRUE").replace(",", ", ") + "\n"
    )
    assert read(saved.replace("\n", "\r\n")) == read(HEADER + ROWS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,age\nAda,36\n", "line 1: expected a comma-separated header"),
        (HEADER + ROWS + "PATH,a,7,,done,True,1,1\n", "line 5: PATH, a is spelled Path, a"),
        (HEADER + "Path,a,0,,done\n", "line 2: expected 8 cells"),
        (HEADER + ROWS + ROWS, "line 5: an earlier row"),
        (HEADER + "Path,a,0,,done,True,soon,1\n", "soon"),
        (HEADER + "Path,a,0,,done,maybe,1,1\n", "graduated must be"),
    ],
)
def test_a_foreign_or_damaged_csv_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
