"""Which mean ranks differ: each model against a control, or every pair."""

from collections.abc import Hashable
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from npsvm.stats.checks import check_alpha, check_control, check_counts
from npsvm.stats.permutation import doubled, pair_gap, patterns_of, rank_sums
from npsvm.stats.ranking import ranks

type Method = Literal["permutation", "asymptotic"]
type Test = Literal["bonferroni-dunn", "nemenyi"]


def critical_difference(
    n_models: int,
    n_datasets: int,
    alpha: float = 0.1,
    test: Test = "bonferroni-dunn",
) -> float:
    """Return the gap in mean rank that a significant difference must exceed, the paper's (44).

    This is the large-sample value, by which the tests decide with ``method="asymptotic"``.

    Parameters
    ----------
    n_models : int
        How many models are ranked, the control included.
    n_datasets : int
        On how many data sets.
    alpha : float, default=0.1
        The chance of any false rejection in the whole family of two-sided comparisons.
    test : {"bonferroni-dunn", "nemenyi"}, default="bonferroni-dunn"
        Compare each model with one control, or every pair.

    Examples
    --------
    >>> from npsvm.stats import critical_difference
    >>> round(critical_difference(6, 15, alpha=0.1), 2)
    1.59
    """
    check_counts(n_models, n_datasets)
    check_alpha(alpha)
    if test == "bonferroni-dunn":
        q = stats.norm.isf(alpha / (2 * (n_models - 1)))
    elif test == "nemenyi":
        q = stats.studentized_range.isf(alpha, n_models, np.inf) / np.sqrt(2)
    else:
        raise ValueError(f"test must be 'bonferroni-dunn' or 'nemenyi', not {test!r}.")
    return float(q * _standard_error(n_models, n_datasets))


def bonferroni_dunn(
    scores: pd.DataFrame,
    control: Hashable,
    alpha: float = 0.1,
    *,
    higher_is_better: bool = True,
    method: Method = "permutation",
) -> pd.DataFrame:
    """Compare each model with a control, chosen before seeing the scores, by Bonferroni–Dunn.

    The p-values are exact at any size. ``method="asymptotic"`` takes them from the normal
    distribution instead, as Demšar and the paper do; on a small table that rejects too often.

    Returns
    -------
    DataFrame
        A row for each other model, by rising p-value: ``gap`` (its mean rank less the control's,
        so positive where the control is better), ``z``, the two-sided ``p_value``,
        ``p_adjusted`` and ``significant``.

    Examples
    --------
    >>> from npsvm.published import published
    >>> from npsvm.stats import bonferroni_dunn
    >>> f1 = published(2).pivot(index="dataset", columns="model", values="f1")
    >>> bonferroni_dunn(f1, "par-ν-FNPSVM").query("significant").index.tolist()
    ['C-SVC', 'ν-SVC', 'par-ν-SVM']
    """
    check_alpha(alpha)
    table = _against(control, ranks(scores, higher_is_better=higher_is_better), method)
    adjusted = (len(table) * table["p_value"]).clip(upper=1)
    return table.assign(p_adjusted=adjusted, significant=adjusted < alpha)


def holm(
    scores: pd.DataFrame,
    control: Hashable,
    alpha: float = 0.1,
    *,
    higher_is_better: bool = True,
    method: Method = "permutation",
) -> pd.DataFrame:
    """Compare each model with a control by Holm's step-down procedure.

    It has the guarantee, the arguments and the columns of :func:`bonferroni_dunn`, and rejects at
    least as often.

    Examples
    --------
    >>> from npsvm.published import published
    >>> from npsvm.stats import holm
    >>> f1 = published(2).pivot(index="dataset", columns="model", values="f1")
    >>> holm(f1, "par-ν-FNPSVM").query("significant").index.tolist()
    ['C-SVC', 'ν-SVC', 'par-ν-SVM', 'ν-NPSVM']
    """
    check_alpha(alpha)
    table = _against(control, ranks(scores, higher_is_better=higher_is_better), method)
    adjusted = holm_adjusted(table["p_value"])
    return table.assign(p_adjusted=adjusted, significant=adjusted < alpha)


def nemenyi(
    scores: pd.DataFrame,
    alpha: float = 0.1,
    *,
    higher_is_better: bool = True,
    method: Method = "permutation",
) -> pd.DataFrame:
    """Compare every pair of models by Nemenyi's test.

    A gap is held against the widest that chance opens between any two models, in the permutations
    of :func:`friedman`. ``method="asymptotic"`` uses the studentised range instead, as Demšar does.

    Returns
    -------
    DataFrame
        A row for each pair: the ``better`` and the ``worse`` model by mean rank, the ``gap``
        between them, ``p_adjusted`` and ``significant``.

    Examples
    --------
    >>> from npsvm.published import published
    >>> from npsvm.stats import nemenyi
    >>> f1 = published(2).pivot(index="dataset", columns="model", values="f1")
    >>> nemenyi(f1).query("significant")["worse"].tolist()
    ['par-ν-SVM', 'ν-SVC', 'C-SVC']
    """
    check_alpha(alpha)
    ranked = ranks(scores, higher_is_better=higher_is_better)
    _check(ranked, method)
    sums = ranked.sum().sort_values(kind="stable")
    pairs = [(a, b, high - low) for (a, low), (b, high) in combinations(sums.items(), 2)]
    table = pd.DataFrame(pairs, columns=["better", "worse", "gap"])
    adjusted = _p_of_any_pair(table["gap"], ranked, method)
    table["gap"] /= len(ranked)
    return table.assign(p_adjusted=adjusted, significant=adjusted < alpha)


def holm_adjusted(p_values: pd.Series) -> pd.Series:
    """Return Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values.to_numpy(), kind="stable")
    stepped = p_values.to_numpy()[order] * np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(stepped).clip(max=1)
    return pd.Series(adjusted[np.argsort(order)], p_values.index)


def widest_insignificant_gap(
    ranked: pd.DataFrame, alpha: float, test: Test, method: Method
) -> float:
    """Return the critical difference by which `test` decides on this table of ranks."""
    n, k = ranked.shape
    if method == "asymptotic":
        return critical_difference(k, n, alpha, test)
    gaps = np.arange(0, n * (k - 1) + 0.5, 0.5)  # all that two rank sums can differ by
    if test == "nemenyi":
        adjusted = _p_of_any_pair(gaps, ranked, method)
    else:
        adjusted = (k - 1) * _p_of_one_pair(gaps, ranked, method)
    return float(gaps[adjusted >= alpha].max() / n)


def _against(control: Hashable, ranked: pd.DataFrame, method: Method) -> pd.DataFrame:
    _check(ranked, method)
    check_control(control, ranked)
    n, k = ranked.shape
    sums = ranked.sum()  # exact, so that equal gaps get equal p-values
    gaps = sums.drop([control]) - sums.loc[control]
    table = pd.DataFrame({"gap": gaps / n, "z": gaps / n / _standard_error(k, n)})
    table["p_value"] = _p_of_one_pair(gaps, ranked, method)
    return table.sort_values("p_value", kind="stable")


def _p_of_one_pair(gaps: ArrayLike, ranked: pd.DataFrame, method: Method) -> np.ndarray:
    """The chance that two given models' rank sums lie so far apart, if all models are alike."""
    n, k = ranked.shape
    if method == "asymptotic":
        return 2 * stats.norm.sf(np.abs(gaps) / n / _standard_error(k, n))
    return pair_gap(patterns_of(ranked)).p_value(np.abs(doubled(gaps)))


def _p_of_any_pair(gaps: ArrayLike, ranked: pd.DataFrame, method: Method) -> np.ndarray:
    """The chance that some two models' rank sums lie so far apart, if all models are alike."""
    n, k = ranked.shape
    if method == "asymptotic":
        q = np.sqrt(2) * np.asarray(gaps) / n / _standard_error(k, n)
        return stats.studentized_range.sf(q, k, np.inf)
    by_range = rank_sums(patterns_of(ranked)).range.p_value(doubled(gaps))
    # Bonferroni's bound is the sharper one in the far tail, which sampling does not reach.
    return np.minimum(by_range, k * (k - 1) / 2 * _p_of_one_pair(gaps, ranked, method))


def _standard_error(n_models: int, n_datasets: int) -> float:
    """Return that of a difference between two mean ranks, when all models are alike."""
    return float(np.sqrt(n_models * (n_models + 1) / (6 * n_datasets)))


def _check(ranked: pd.DataFrame, method: Method) -> None:
    n_datasets, n_models = ranked.shape
    check_counts(n_models, n_datasets)
    if method not in ("permutation", "asymptotic"):
        raise ValueError(f"method must be 'permutation' or 'asymptotic', not {method!r}.")
