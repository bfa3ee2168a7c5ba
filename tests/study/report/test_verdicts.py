"""Each judge on planted results: true claims hold, false ones fail, and too few decide nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch

from npsvm.datasets import DISTINCT, NAMES
from npsvm.study.design import NESTED, PUBLISHED
from npsvm.study.report import verdicts
from npsvm.study.report.measures import ABLATION, COMPARABLE, PROPOSED


def confusion(right, **keys):
    """A fold of 1,000 rows in each of two classes, with the share `right` of each right."""
    hits = round(1000 * right)
    return [
        keys | {"true": true, "predicted": said, "count": hits if true == said else 1000 - hits}
        for true in "ab"
        for said in "ab"
    ]


def scored(lead=0.0, scatter=0.005, sets=NAMES, models=PUBLISHED):
    rng = np.random.default_rng(0)
    rows = []
    for dataset in sets:
        for model in models:
            right = 0.7 + lead * (model == PROPOSED) + rng.normal(0, scatter)
            rows += confusion(right, dataset=dataset, model=model, fold=0)
    return Bunch(counts=pd.DataFrame(rows))


def timed(ratios, sets=NAMES):
    rows = [
        {"dataset": dataset, "model": model, "solver": "cvxpy", "seconds": size * ratio}
        for size, dataset in enumerate(sets, start=1)
        for model, ratio in ({"C-SVC": 1} | ratios).items()
    ]
    return Bunch(times=pd.DataFrame(rows))


def noisy(helped, under, models=ABLATION):
    rng = np.random.default_rng(0)
    rows = []
    for noise in "heteroscedastic", "outliers", "label flips":
        for repeat in range(10):
            for model in models:
                right = 0.7 + 0.03 * (model in helped and noise == under) + rng.normal(0, 0.005)
                keys = {"dataset": "moons", "model": model, "noise": noise, "repeat": repeat}
                rows += confusion(right, level=0.1, **keys)
    return Bunch(counts=pd.DataFrame(rows))


@pytest.mark.parametrize("key", ["gain", "first", "friedman", "dunn"])
def test_a_planted_lead_is_found_and_its_absence_too(key):
    _, judge = verdicts.JUDGES[key]
    part = "in the mean" if key == "gain" else "on the rerun"
    assert judge(scored(lead=0.05)).parts[part]
    assert not judge(scored()).parts[part]
    assert judge(scored(lead=0.05, sets=["sonar", "heart"])).outcome == "Lacks data"
    assert judge(scored(lead=0.05, models=["C-SVC", "ν-SVC"])).outcome == "Lacks data"


def test_a_deficit_is_no_win():
    assert not verdicts.gain(scored(lead=-0.05)).held
    assert not verdicts.dunn(scored(lead=-0.05)).held


def test_an_interval_that_holds_zero_and_the_printed_gain_decides_nothing():
    finding = verdicts.gain(scored(lead=0.02, scatter=0.08, sets=COMPARABLE[:5]))
    assert finding.outcome == "Lacks data"
    assert "holds both" in finding.evidence


def test_two_lost_sets_settle_the_count_of_firsts_but_wins_over_one_rival_do_not():
    pair = ["C-SVC", PROPOSED]
    assert verdicts.first(scored(-0.05, sets=NAMES[:2], models=pair)).outcome == "Not reproduced"
    assert verdicts.first(scored(0.05, models=pair)).outcome == "Lacks data"


@pytest.mark.parametrize(
    ("judge", "true", "false"),
    [
        (verdicts.twin_speed, {"TWSVM": 0.26}, {"TWSVM": 0.8}),
        (
            verdicts.speed,
            {"ν-NPSVM": 0.25, "par-ν-NPSVM": 0.25, PROPOSED: 0.27},
            {"ν-NPSVM": 0.5, "par-ν-NPSVM": 2, PROPOSED: 2},
        ),
        (
            verdicts.little_time,
            {"par-ν-NPSVM": 3, PROPOSED: 3.3},
            {"par-ν-NPSVM": 0.5, PROPOSED: 1},
        ),
    ],
)
def test_claims_of_speed(judge, true, false):
    assert judge(timed(true)).outcome == "Holds"
    assert judge(timed(false)).outcome == "Not reproduced"
    assert judge(timed(true, NAMES[:2])).outcome == judge(timed({})).outcome == "Lacks data"


def test_each_idea_is_judged_on_its_own_models_and_noise():
    margin = ["par-ν-NPSVM", PROPOSED]
    fuzzy = ["ν-FNPSVM", PROPOSED]
    assert verdicts.margin_helps(noisy(margin, "heteroscedastic")).outcome == "Holds"
    assert verdicts.margin_helps(noisy(fuzzy, "heteroscedastic")).outcome == "Not reproduced"
    assert verdicts.membership_helps(noisy(fuzzy, "outliers")).outcome == "Holds"
    assert verdicts.membership_helps(noisy(fuzzy, "label flips")).outcome == "Not reproduced"
    assert verdicts.membership_helps(noisy(fuzzy, "outliers", fuzzy)).outcome == "Lacks data"


def test_the_wide_question_needs_most_of_the_study_for_a_no():
    def outcome(lead, sets, models=NESTED):
        counts = scored(lead, sets=sets, models=models).counts.assign(estimate="nested")
        return verdicts.better_than_svm(Bunch(counts=counts)).outcome

    assert outcome(0.03, NAMES) == "Holds"
    assert outcome(-0.03, DISTINCT) == "Not supported"
    assert outcome(-0.03, NAMES) == outcome(-0.03, DISTINCT, PUBLISHED) == "Lacks data"
    assert outcome(0.03, NAMES, [PROPOSED]) == "Lacks data"
