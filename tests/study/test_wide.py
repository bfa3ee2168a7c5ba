import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel, wilcoxon
from sklearn.utils import Bunch

from npsvm.study import specification_gains, wide_analysis
from npsvm.study.wide import NONPARALLEL

SETS = pd.DataFrame(
    {"dataset": range(40), "rows": [100, 400] * 20, "features": 3, "minority_share": 0.4}
)


def alike():
    scores = 80 + np.random.default_rng(0).normal(size=(40, 9))
    return pd.DataFrame(scores, columns=["C-SVC", "ν-SVC", *NONPARALLEL])


@pytest.mark.parametrize(
    ("model", "gain", "outcome"),
    [
        ("TBSVM", 0, "Not supported"),
        ("TBSVM", 2, "Holds"),
        ("TBSVM", -2, "Not supported"),
        ("ν-SVC", 2, "Not supported"),
    ],
)
def test_the_verdict_finds_a_planted_gain_of_a_nonparallel_model_only(model, gain, outcome):
    scores = alike()
    scores[model] += gain
    assert wide_analysis.verdict(wide_analysis.against_svm(scores)).outcome == outcome


def test_a_gain_on_one_side_of_a_split_is_found_there_and_corrected_for_every_row():
    scores = alike()
    scores.loc[::2, "NPSVM"] += 4
    scores.loc[1::2, "NPSVM"] -= 4
    tests = wide_analysis.by_split(scores, SETS)
    (found,) = tests.index[wide_analysis.gains_significantly(tests)]
    assert found == ("size", "under 300 rows", "NPSVM")
    assert len(tests) == 4 * len(NONPARALLEL)  # two of the six sides are empty
    p_value = wilcoxon(scores["NPSVM"][::2], scores["C-SVC"][::2]).pvalue
    assert tests.loc[found, "p_adjusted"] == pytest.approx(len(tests) * p_value)


def test_times_are_geometric_means_of_ratios():
    costs = pd.DataFrame({"dataset": list("aabb"), "model": ["C-SVC", "m"] * 2})
    times = wide_analysis.relative_times(Bunch(costs=costs.assign(seconds=[1, 2, 10, 80])))
    assert times.loc["m", "mean"] == pytest.approx(4)


def test_each_reading_is_paired_with_the_svm_of_its_own_scaling():
    right = {
        ("C-SVC", "mended", "none"): [5, 6, 7],
        ("C-SVC", "mended", "minmax"): [8, 8, 9],
        ("par-ν-FNPSVM", "mended", "none"): [9, 6, 8],
        ("par-ν-FNPSVM", "k", "minmax"): [7, 8, 5],
    }
    counts = pd.DataFrame(
        {"dataset": name, "model": model, "scaling": scaling, "reading": reading, "seed": 0}
        | {"selected_by": "accuracy", "fold": 0, "true": true, "predicted": said}
        | {"count": hits if true == said else 10 - hits}
        for (model, reading, scaling), by_set in right.items()
        for name, hits in zip("abc", by_set, strict=True)
        for true in "xy"
        for said in "xy"
    )
    gains = specification_gains(counts)
    assert gains["reading"].tolist() == ["k", "mended"]
    assert gains["mean"].tolist() == pytest.approx([-1 / 6, 1 / 6])
    expected = np.array(ttest_rel([7, 8, 5], [8, 8, 9]).confidence_interval()) / 10
    assert gains.loc[0, ["low", "high"]].tolist() == pytest.approx(expected)
