import re
from pathlib import Path

import pandas as pd

from npsvm import stats
from npsvm.study import load_results, wide, wide_analysis
from npsvm.study.report import measures
from npsvm.study.task import SAMPLE_ROWS

README = Path(__file__).parents[1] / "README.md"


def test_the_example_runs_and_verifies(capsys):
    exec(re.search(r"```python\n(.*?)```", README.read_text("utf-8"), re.S)[1], {})
    assert capsys.readouterr().out.endswith("True\n")


def test_the_findings_are_those_of_the_stored_results():
    text = " ".join(README.read_text("utf-8").split())
    ours = measures.gains(measures.percentages(load_results("published").counts, "accuracy"))
    printed = measures.gains(measures.printed_scores("accuracy"))
    rerun = stats.mean_interval(ours[printed.index])
    assert f"by {printed.mean():.1f} points of accuracy as printed, and by {rerun:+.1f}" in text

    f1 = wide_analysis.scores(load_results("wide"))
    best, proposed = (
        stats.mean_interval(f1[m] - f1["C-SVC"]) for m in ("NPSVM", measures.PROPOSED)
    )
    assert f"on {len(f1)} data sets, most of at most {SAMPLE_ROWS} rows" in text
    assert (load_results("wide").sets["rows"] <= SAMPLE_ROWS).mean() > 0.5
    assert f1[list(wide.NONPARALLEL)].mean().idxmax() == "NPSVM"
    assert f"gains {best:+.1f} points of macro-F1, and the paper's model {proposed:+.1f}" in text

    slower = measures.time_ratio(
        measures.generic_seconds(load_results("timing").times), measures.PROPOSED
    )
    assert f"trains in {slower:.1f} times" in text


def test_the_speeds_are_those_of_the_stored_benchmarks():
    text = README.read_text("utf-8")
    folder = README.parent / "data" / "benchmarks"
    worst = []
    for kernel in "rbf", "linear":
        table = pd.read_csv(folder / f"{kernel}.csv")
        worst.append(f"{(table.theirs / table.ours).min():.2f}")
        public = table.query("group != 'synthetic'")
        assert f" {(public.theirs / public.ours).median():.2f} times that of" in text
        assert f"On {public['data'].nunique()} public sets" in text
    assert f"at worst, {' and '.join(worst)}." in text
    first = pd.read_csv(folder / "startup.csv").query("work == 'first fit after installing'")
    assert f"takes about {first.ours.median():.0f} seconds" in text
