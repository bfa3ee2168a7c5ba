"""The papers' empirical claims, each judged from the results of one protocol.

A judge takes what :func:`npsvm.study.load_results` returns. Where the results are too few to go
either way, its verdict is "Lacks data".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from sklearn.utils import Bunch

from npsvm import stats
from npsvm.study import wide, wide_analysis
from npsvm.study.report import measures
from npsvm.study.report.measures import ALPHA, NU_NONPARALLEL, PROPOSED, SVM
from npsvm.verdicts import Verdict

CLAIMS = {
    "gain": "par-ν-FNPSVM is more accurate than the SVM",
    "first": "par-ν-FNPSVM is first on 14 of 15 data sets",
    "friedman": "The six models differ, by Friedman's test",
    "dunn": "par-ν-FNPSVM beats four rivals, by Bonferroni–Dunn",
    "speed": "Its models train in a quarter of the SVM's time (Table 3)",
    "little-time": "Memberships add little time",
    "twin-speed": "TWSVM trains about four times as fast as the SVM",
    "margin-helps": "The parametric margin helps under heteroscedastic noise",
    "membership-helps": "Membership helps under noise",
    "wide": "Some nonparallel SVM is better than the SVM",
}

_FEWEST = 5  # data sets or repeats, for an interval that decides a verdict
_FEWEST_RANKED = 13  # of the paper's 15 sets: those that need no download
_FEWEST_WIDE = 50  # for the wide study to find that no model is better
_ABOUT_A_QUARTER = 1 / 3  # the largest ratio of times that still counts as that
_LITTLE_MORE = 1.25


@dataclass(frozen=True)
class Finding(Verdict):
    """A verdict, with its ``evidence`` in a sentence."""

    evidence: str = ""


def _found(claim: str, parts: dict[str, bool], evidence: str) -> Finding:
    return Finding(
        claim, {name: bool(holds) for name, holds in parts.items()}, "experiment", evidence
    )


def gain(results: Bunch) -> Finding:
    """Holds if the gain's interval lies above zero, and fails if it lies below the printed gain."""
    claim = CLAIMS["gain"]
    gains = measures.gains(measures.percentages(results.counts, "accuracy"))
    if len(gains) < _FEWEST:
        return _found(claim, {}, f"It needs both models on {_FEWEST} or more comparable sets.")
    interval = stats.mean_interval(gains)
    printed = measures.gains(measures.printed_scores("accuracy"))[gains.index].mean()
    evidence = (
        f"On {len(gains)} comparable sets it gains {interval:+.1f} points, where the paper has "
        f"{printed:+.1f}."
    )
    if interval.low <= 0 and interval.high >= printed:
        return _found(claim, {}, f"{evidence} The interval holds both that and zero.")
    return _found(claim, {"in the mean": interval.low > 0}, evidence)


def first(results: Bunch) -> Finding:
    """Two sets on which another model leads are enough for this to fail."""
    claim = CLAIMS["first"]
    printed = measures.printed_scores("f1")
    scores = measures.percentages(results.counts).reindex_like(printed)
    scores = scores.dropna(subset=PROPOSED)
    is_first = measures.is_best(scores)[PROPOSED]
    holds = (is_first & scores.notna().all(axis=1)).sum() >= 14
    if not holds and (~is_first).sum() < 2:
        return _found(claim, {}, "It needs more of the paper's sets or models.")
    printed_firsts = measures.is_best(printed)[PROPOSED].sum()
    return _found(
        claim,
        {"on the printed scores": printed_firsts >= 14, "on the rerun": holds},
        f"It is first on {printed_firsts} in the paper's Table 2, and on {is_first.sum()} of "
        f"{len(scores)} in the rerun.",
    )


def _ranked_tables(results: Bunch) -> dict[str, pd.DataFrame]:
    """The printed F1 and the rerun's macro-F1, or nothing if the rerun is too small to match."""
    printed = measures.printed_scores("f1")
    rerun = measures.percentages(results.counts).reindex_like(printed).dropna()
    if len(rerun) < _FEWEST_RANKED:
        return {}
    return {"on the printed scores": printed, "on the rerun": rerun}


_TOO_FEW_RANKED = f"It needs all six models on {_FEWEST_RANKED} or more of the paper's sets."


def friedman(results: Bunch) -> Finding:
    """Holds where the permutation test rejects at the paper's level."""
    tables = _ranked_tables(results)
    p_values = {name: stats.friedman(table).p_value for name, table in tables.items()}
    evidence = ", and ".join(f"{p:.3f} {name}" for name, p in p_values.items())
    return _found(
        CLAIMS["friedman"],
        {name: p < ALPHA for name, p in p_values.items()},
        f"The p-value is {evidence}." if tables else _TOO_FEW_RANKED,
    )


def dunn(results: Bunch) -> Finding:
    """Holds where four rivals rank significantly below it, at the paper's level."""
    tables = _ranked_tables(results)
    rivals = {name: len(measures.beaten(table)) for name, table in tables.items()}
    evidence = ", and ".join(f"{count} {name}" for name, count in rivals.items())
    return _found(
        CLAIMS["dunn"],
        {name: count >= 4 for name, count in rivals.items()},
        f"It beats {evidence}." if tables else _TOO_FEW_RANKED,
    )


def _time_claim(claim: str, results: Bunch, models: Sequence[str], to: str, most: float) -> Finding:
    """Holds if each model's mean ratio of times, through one solver for all, is `most` or less."""
    seconds = measures.generic_seconds(results.times).reindex(columns=[to, *models]).dropna()
    if len(seconds) < _FEWEST:
        needed = f"{', '.join(models)} and {to}"
        return _found(claim, {}, f"It needs the times of {needed} on {_FEWEST} or more sets.")
    ratios = {model: measures.time_ratio(seconds, model, to) for model in models}
    evidence = ", ".join(f"{model} takes {ratio:.2f}" for model, ratio in ratios.items())
    return _found(
        claim,
        {model: ratio.mean <= most for model, ratio in ratios.items()},
        f"Through one solver, {evidence} times as long as {to}.",
    )


def speed(results: Bunch) -> Finding:
    """A third of the time would do."""
    claim = CLAIMS["speed"]
    return _time_claim(claim, results, NU_NONPARALLEL, SVM, _ABOUT_A_QUARTER)


def twin_speed(results: Bunch) -> Finding:
    """Three times as fast would do."""
    claim = CLAIMS["twin-speed"]
    return _time_claim(claim, results, ["TWSVM"], SVM, _ABOUT_A_QUARTER)


def little_time(results: Bunch) -> Finding:
    """Little is a quarter more, at most."""
    claim = CLAIMS["little-time"]
    return _time_claim(claim, results, [PROPOSED], "par-ν-NPSVM", _LITTLE_MORE)


def _idea_claim(claim: str, results: Bunch, noise: str, alone: str, where: str) -> Finding:
    """Holds if the interval of the idea's effect, over the repeats, lies above zero."""
    effects = measures.idea_effects(results.counts, noise, alone)
    if len(effects) < _FEWEST:
        return _found(claim, {}, f"It needs {', '.join(measures.ABLATION)} on one data set.")
    interval = stats.mean_interval(effects)
    evidence = f"It adds {interval:+.2f} points of macro-F1 {where}."
    return _found(claim, {where: interval.low > 0}, evidence)


def margin_helps(results: Bunch) -> Finding:
    """The margin's effect, with and without memberships."""
    claim = CLAIMS["margin-helps"]
    return _idea_claim(claim, results, "heteroscedastic", "par-ν-NPSVM", "under such noise")


def membership_helps(results: Bunch) -> Finding:
    """Judged on outliers, which the paper names, and not on flipped labels, which it does not."""
    claim = CLAIMS["membership-helps"]
    return _idea_claim(claim, results, "outliers", "ν-FNPSVM", "among outliers")


def better_than_svm(results: Bunch) -> Finding:
    """The wide study's question. Any subset can answer yes, but no needs most of the study."""
    scores = wide_analysis.scores(results)
    rivals = scores.columns.intersection(wide.NONPARALLEL)
    lacking = _found(
        CLAIMS["wide"],
        {},
        f"It needs {SVM} and all seven nonparallel models on {_FEWEST_WIDE} or more sets.",
    )
    if SVM not in scores or rivals.empty or len(scores) < _FEWEST:
        return lacking
    tests = wide_analysis.against_svm(scores)
    verdict = wide_analysis.verdict(tests)
    if verdict.failed and (len(scores) < _FEWEST_WIDE or len(rivals) < len(wide.NONPARALLEL)):
        return lacking
    best = tests.loc[rivals, "mean"].idxmax()
    interval = stats.mean_interval(scores[best] - scores[SVM])
    evidence = f"On {len(scores)} sets the best, {best}, gains {interval:+.1f} points of macro-F1."
    return Finding(verdict.claim, verdict.parts, verdict.basis, evidence)


#: By key: the protocol that a claim needs, and its judge.
JUDGES: dict[str, tuple[str, Callable[[Bunch], Finding]]] = {
    "gain": ("published", gain),
    "first": ("published", first),
    "friedman": ("published", friedman),
    "dunn": ("published", dunn),
    "speed": ("timing", speed),
    "little-time": ("timing", little_time),
    "twin-speed": ("timing", twin_speed),
    "margin-helps": ("noise", margin_helps),
    "membership-helps": ("noise", membership_helps),
    "wide": ("wide", better_than_svm),
}
