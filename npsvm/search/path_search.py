"""The scikit-learn interface of the search."""

import inspect
import math
import warnings
from collections import Counter
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import clone
from sklearn.callback import with_callbacks
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import check_array, column_or_1d, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from npsvm.exceptions import IllPosedError
from npsvm.rows import as_labels, check_weights, encode_labels
from npsvm.scores import FROM_CONFUSION
from npsvm.search.data import Data
from npsvm.search.fold import Fold, Outcome, split_for
from npsvm.search.plan import Group, plan
from npsvm.search.results import confusions, rank, tabulate

CHOICE = "best_index_", "best_params_", "best_score_", "best_estimator_", "feature_names_in_"


def _score_params(name: str, scorer: Any, params: dict[str, Any]) -> dict[str, Any]:
    """What a scorer gets: under metadata routing what it asks for, and otherwise the weights."""
    if get_config()["enable_metadata_routing"]:
        mapping = MethodMapping().add(caller="fit", callee="score")
        router = MetadataRouter(owner="PathSearchCV").add(scorer=scorer, method_mapping=mapping)
        return router.route_params(caller="fit", params=params).scorer.score
    if params.get("sample_weight") is None:
        return {}
    accepted = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters
    if "sample_weight" in accepted or "kwargs" in accepted:
        return {"sample_weight": params["sample_weight"]}
    warnings.warn(f"The scorer {name!r} takes no sample_weight, so it is unweighted.", stacklevel=2)
    return {}


def _run_fold(
    group: Group, data: Data, split: Any, train_score: bool, options: Any, *callbacks: Any
) -> dict[int, Outcome]:
    train, test = split_for(group, data, split)
    return Fold(group, train, [test, train] if train_score else [test], **options).run(*callbacks)


class PathSearchCV(GridSearchCV):
    """``GridSearchCV`` for this package's estimators, sharing work between the cells.

    On each fold, the preprocessing, distances and chains are computed once, and each kernel matrix
    once. Cells are visited with C rising and ν falling, each from a neighbour's solution.
    A start whose certificate already holds needs no solve. Every cell is held to the same
    certificate as a cold fit. A subclass with its own ``fit``, ``predict``, ``decision_function``
    or ``score`` is obeyed, and so shares nothing.

    On the very limit of float64, a cell may be resolved from one start and not from another.
    A cell that is ill posed, uncertified or fails to fit, on any fold or in the refit, is marked
    and never wins. A value that the classifier does not allow, or a scorer's error, is raised.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One of this package's estimators, or a pipeline that ends in one.
    param_grid : dict or list of dict
        The values to try. They may belong to any step of a pipeline.
    scoring : str, callable, list or dict, optional
        The score, or several; by default accuracy. ``"accuracy"``, ``"balanced_accuracy"`` and
        ``"f1_macro"`` are the fastest.
    n_jobs : int, optional
        Processes that share the folds and kernels; by default one.
    refit : bool, str or callable, default=True
        Whether to fit the best cell on all the rows. With several scores, the name of the one that
        decides. A callable takes ``cv_results_`` and returns the number of a cell.
    cv : int, splitter or iterable, optional
        The folds; by default five, stratified.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks are handed out ahead.
    return_train_score : bool, default=False
        Also score the training rows.
    verbose : int, default=0
        Above 0, show a progress bar.
    error_score : float or "raise", default=nan
        The score of a marked fit; the cell still ranks last. ``"raise"`` raises a fit's error.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        As in ``GridSearchCV``, with three more columns. ``status`` is ``"ok"``, ``"uncertified"``,
        the ``reason`` of an :class:`IllPosedError`, or ``"failed"`` for any other error, which also
        warns. ``reason`` says it in words, and ``duality_gap`` is the worst of the folds.
    confusion_ : ndarray of shape (n_cells, n_splits, n_classes, n_classes)
        Counts of the test rows by true and predicted class; NaN where the fit was marked.
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in ``GridSearchCV``. Of tied cells, the first in the grid wins.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from npsvm import NuNPSVM, PathSearchCV
    >>> grid = {"C": [0.1, 2, 10], "nu": [0.3]}
    >>> search = PathSearchCV(NuNPSVM(), grid).fit(*load_iris(return_X_y=True))
    >>> search.cv_results_["status"].tolist()
    ['infeasible', 'ok', 'ok']
    """

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Score every cell on every fold, and refit the best. A failure changes nothing.

        Parameters
        ----------
        X : array-like or sparse matrix
            The rows.
        y : array-like
            Their labels.
        **params
            ``groups``, for a splitter that keeps groups together; and ``sample_weight``, which also
            weighs the scores, or ``<step>__sample_weight`` in a pipeline, which does not. With
            scikit-learn's metadata routing enabled, each goes where it was requested.
        """
        before = dict(vars(self))
        try:
            self._search(X, y, params)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @with_callbacks
    def _search(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        if not isinstance(self.error_score, Real) and self.error_score != "raise":
            raise ValueError(f"error_score must be a number or 'raise', not {self.error_score!r}.")
        named = self._named_scores()
        scorers = {name: check_scoring(self.estimator, score) for name, score in named.items()}
        data, splits = self._read(X, y, params, scorers)
        candidates = list(ParameterGrid(self.param_grid))
        if not splits or not candidates:
            raise ValueError(f"There are {len(candidates)} cells and {len(splits)} folds to fit.")
        groups = plan(self.estimator, candidates, len(data.classes))
        quick = {}
        if not any(group.customised for group in groups):
            for name, score in named.items():
                weighed_alike = data.weight is not None or not data.metadata["score", name]
                if not callable(score) and score in FROM_CONFUSION and weighed_alike:
                    quick[name] = FROM_CONFUSION[score]

        self.n_splits_ = len(splits)
        root = self._init_callback_context(max_subtasks=1 + (self.refit is not False))
        with data.task(self, root):
            slow = {name: scorer for name, scorer in scorers.items() if name not in quick}
            cells = self._run(groups, data, splits, slow, root, len(candidates))
            parts = ["test", "train"] if self.return_train_score else ["test"]
            counts = {part: confusions(cells, k, len(data.classes)) for k, part in enumerate(parts)}
            self.confusion_ = counts["test"]
            self.cv_results_ = tabulate(candidates, cells, counts, quick, self.error_score)
            self.scorer_ = scorers if self.multimetric_ else scorers["score"]
            self._choose(data, root)

    def _named_scores(self) -> dict[str, Any]:
        named = self.scoring
        self.multimetric_ = isinstance(named, dict | list | tuple | set)
        if not isinstance(named, dict):
            named = {name: name for name in named} if self.multimetric_ else {"score": named}
        if not named:
            raise ValueError("scoring is empty.")
        self._deciding_metric(named)
        return named

    def _deciding_metric(self, metrics: Any) -> str | None:
        if not self.multimetric_:
            return "score"
        if self.refit is False or callable(self.refit):
            return None
        if self.refit not in metrics:
            raise ValueError(
                f"With several scores, refit must be one of {list(metrics)}, a callable or False."
            )
        return self.refit

    def _read(
        self, X: Any, y: Any, params: dict[str, Any], scorers: dict[str, Any]
    ) -> tuple[Data, list[Any]]:
        """The data, with each of ``params`` sent where it belongs; and the splits."""
        X, labels = indexable(X, as_labels(y))
        y = y if hasattr(y, "iloc") else labels  # a scorer or a step may read its index
        labels = column_or_1d(labels, warn=True)
        labels = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        data = Data(X, y, *encode_labels(labels))
        if params.get("sample_weight") is not None:
            params["sample_weight"] = check_weights(params["sample_weight"], len(labels))
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            split_params = routed.splitter.split
            data.metadata = {"fit": routed.estimator.fit, **routed.callback}
        else:
            split_params = {"groups": params.pop("groups", None)}
            data.weight = params.get("sample_weight")
            data.metadata = {"fit": params, **self._get_manual_callback_params(data.weight)}
        for name, scorer in scorers.items():
            data.metadata["score", name] = _score_params(name, scorer, params)
        splits = list(check_cv(self.cv, labels, classifier=True).split(X, labels, **split_params))
        data.check_splits(splits)
        return data, splits

    def _run(
        self, groups: list[Group], data: Data, splits: list[Any], scorers: Any, root: Any, size: int
    ) -> list[list[Outcome]]:
        """Each cell's outcome on each fold. Kernels are dealt out only if workers would be idle."""
        jobs = effective_n_jobs(self.n_jobs)
        hands = 1 if jobs == 1 else math.ceil(4 * jobs / (len(groups) * len(splits)))
        shares = [
            Group(group.template, group.kernels[hand::hands])
            for group in groups
            for hand in range(min(hands, len(group.kernels)))
        ]
        n_fits = size * len(splits)
        task = root.subcontext("search", max_subtasks=n_fits, sequential_subtasks=False)
        task.call_on_fit_task_begin(estimator=self)
        callbacks: list[Any] = [()] * len(splits)
        if hasattr(self, "_skl_callbacks"):
            fits = [task.subcontext("candidate-split-evaluation", k) for k in range(n_fits)]
            callbacks = [(self, fits[k :: len(splits)]) for k in range(len(splits))]
        options = {"scorers": scorers, "strict": self.error_score == "raise"}
        done = Parallel(self.n_jobs, return_as="generator", pre_dispatch=self.pre_dispatch)(
            delayed(_run_fold)(share, data, split, self.return_train_score, options, *arguments)
            for split, arguments in zip(splits, callbacks, strict=True)
            for share in shares
        )
        cells: list[list[Outcome]] = [[] for _ in range(size)]
        n_tasks = len(shares) * len(splits)
        for outcomes in tqdm(done, "PathSearchCV", n_tasks) if self.verbose > 0 else done:
            for number, outcome in outcomes.items():
                cells[number].append(outcome)
        task.call_on_fit_task_end(estimator=self)
        return cells

    def _choose(self, data: Data, root: Any) -> None:
        """Rank the cells and refit the best, passing over any that fails on all the rows."""
        results = self.cv_results_
        status, reason = results["status"], results["reason"]
        if (failed := status == "failed").all():
            raise ValueError(f"Every cell failed. The first: {reason[0]}")
        if failed.any():
            message = (
                f"{failed.sum()} of {len(failed)} cells failed. The first: {reason[failed][0]}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=5)
        metrics = [key[len("mean_test_") :] for key in results if key.startswith("mean_test_")]
        self.multimetric_ |= metrics not in ([], ["score"])
        for name in CHOICE:
            self.__dict__.pop(name, None)
        if self.refit:
            task = root.subcontext("refit-with-best-params")
        while (status == "ok").any():
            rank(results, metrics)
            if (best := self._best_cell(self._deciding_metric(metrics))) is None:
                return
            self.best_index_ = best
            self.best_params_ = results["params"][best]
            outcome = self._refit(data, task) if self.refit else Outcome()
            if outcome.status == "ok":
                return
            status[best] = outcome.status
            reason[best] = f"In the refit: {outcome.reason}"
            for name in metrics:
                results[f"mean_test_{name}"][best] = results[f"std_test_{name}"][best] = np.nan
        summary = ", ".join(f"{count} {kind}" for kind, count in Counter(status).items())
        message = f"No cell of the grid can be used ({summary}). The first: {reason[0]}"
        if status[0] in ("uncertified", "failed"):
            raise ValueError(message)
        raise IllPosedError(message, status[0])

    def _best_cell(self, metric: str | None) -> int | None:
        results = self.cv_results_
        usable = results["status"] == "ok"
        if callable(self.refit):
            best = self.refit(results)
            if not isinstance(best, Integral) or not 0 <= int(best) < len(usable):
                raise ValueError(f"refit must return the number of a cell, not {best!r}.")
            if not usable[best]:
                raise ValueError(f"refit chose the marked cell {best}. {results['reason'][best]}")
            return int(best)
        if metric is None:
            return None
        if np.isnan(results[f"mean_test_{metric}"][usable]).all():
            raise ValueError("The scorer gave NaN for every cell.")
        best = int(results[f"rank_test_{metric}"].argmin())
        self.best_score_ = results[f"mean_test_{metric}"][best]
        return best

    def _refit(self, data: Data, task: Any) -> Outcome:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        outcome = Outcome()
        with task.propagate_callback_context(best), data.task(self, task):
            outcome.fit_whole(best, data, self.error_score == "raise")
        self.best_estimator_ = best
        self.refit_time_ = outcome.fit_time
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_
        return outcome
