"""The tests that :mod:`npsvm.study.wide` lays down, on its results. Scores are in points."""

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from npsvm import stats
from npsvm.stats.post_hoc import holm_adjusted
from npsvm.study.summaries import score_table, summarise
from npsvm.study.wide import ALPHA, CONTROL, NONPARALLEL, ROPE, SCORE, SPLITS
from npsvm.verdicts import Verdict


def scores(results: Bunch, score: str = SCORE) -> pd.DataFrame:
    """The nested scores in per cent, as data sets × models, on the sets that have every model."""
    nested = results.counts[results.counts["estimate"] == "nested"]
    return 100 * score_table(summarise(nested), score).dropna()


def against_svm(table: pd.DataFrame) -> pd.DataFrame:
    """:func:`npsvm.stats.against_control` with the design's control, level and equivalence."""
    return stats.against_control(table, CONTROL, ALPHA, rope=100 * ROPE)


def verdict(tests: pd.DataFrame) -> Verdict:
    """Whether any nonparallel model is significantly better, from :func:`against_svm`."""
    rivals = tests[tests.index.isin(NONPARALLEL)]
    parts = (
        {"over all the data sets": bool(gains_significantly(rivals).any())} if len(rivals) else {}
    )
    return Verdict("Some nonparallel SVM is better than the SVM", parts, "study")


def gains_significantly(tests: pd.DataFrame) -> pd.Series:
    """Where the corrected test rejects, and on the side of the model."""
    return tests["significant"] & (tests["rank_gain"] > 0)


def by_split(table: pd.DataFrame, sets: pd.DataFrame) -> pd.DataFrame:
    """The nonparallel models against the control on each side of each split of the data sets.

    Holm's correction is for all the rows together. A side needs two sets.
    """
    traits = sets.set_index("dataset").loc[table.index]
    table = table[table.columns.intersection([CONTROL, *NONPARALLEL], sort=False)]
    sides = {}
    for name, split in SPLITS.items():
        below = traits[split.trait] < split.threshold
        for side, rows in (split.below, below), (split.rest, ~below):
            if rows.sum() > 1:
                sides[name, side] = against_svm(table[rows]).assign(sets=rows.sum())
    tests = pd.concat(sides, names=["split", "side", "model"])
    tests["p_adjusted"] = holm_adjusted(tests["p_value"])
    tests["significant"] = tests["p_adjusted"] < ALPHA
    return tests


def relative_times(results: Bunch) -> pd.DataFrame:
    """Each model's processor time for a whole nested search, as a multiple of the control's.

    ``mean`` is the geometric mean over the data sets, and ``low`` to ``high`` its 95% interval.
    """
    seconds = np.log(score_table(results.costs, "seconds").dropna())
    ratios = seconds.drop(columns=CONTROL).sub(seconds[CONTROL], axis=0)
    return np.exp(
        pd.DataFrame([stats.mean_interval(ratios[model]) for model in ratios], list(ratios))
    )
