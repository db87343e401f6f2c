"""The reading tools as methods of a fitted rule model. Each has a module of its own."""

from typing import Any

import numpy as np

from ensemblage.core.checks import check_number
from ensemblage.core.notebook import ShownWhenFitted, as_html
from ensemblage.rulefit.display import model_parts
from ensemblage.rulefit.fitting import RuleFit
from ensemblage.rulefit.reading.dependence import partial_dependence
from ensemblage.rulefit.reading.explanation import explain, one_row
from ensemblage.rulefit.reading.importance import by_column, importance
from ensemblage.rulefit.reading.interactions import Question, interactions_table, null_draws
from ensemblage.rulefit.reading.picture import picture, waterfall
from ensemblage.rulefit.reading.refits import check_metadata, refit_data
from ensemblage.rulefit.reading.sql import to_sql
from ensemblage.rulefit.reading.stability import stability
from ensemblage.rulefit.reading.view import View, read_rows, row_shares


class Readable(ShownWhenFitted, RuleFit):
    """A rule model with the tools that read it. None of them changes the model.

    Each gives a DataFrame or, with `plot=True` or `ax`, the Axes of its picture, which has at most
    `top` rows. `positive_class` names the one class to speak of.
    """

    _fitted_attribute = "model_"

    def _html(self) -> str:
        return as_html(*model_parts(self))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each input column's share of the importance; all 0 for a model without terms."""
        model = self._fitted()
        values = by_column(model, model.importances.sum(axis=0), self.schema_.input_names)
        return values / (values.sum() or 1)

    def importance(
        self,
        X: Any = None,
        *,
        of: str = "columns",
        region: Any = None,
        share: float = 0.1,
        sample_weight: Any = None,
        positive_class: Any = None,
        plot: bool = False,
        ax: Any = None,
        top: int | None = 20,
    ) -> Any:
        """How much each column or term moves the model's sum, largest first.

        A column has its own terms and an equal share of each rule that uses it. Classes are added
        up, unless `positive_class` names one.

        Parameters
        ----------
        X : frame or array, optional
            Without it, a term's importance is the standard deviation of its share in training.
            With it, the mean distance of that share from its training mean, in these rows.
        of : {"columns", "terms"}, default "columns"
        region : mask, positions, "highest" or "lowest", optional
            Only some rows of `X`, or the `share` of them with the highest or lowest predictions.

        Returns
        -------
        DataFrame or Axes
            The columns are `feature` or `term`, `importance`, and `relative`, whose largest is 100.

        Examples
        --------
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = RuleFitRegressor(random_state=0).fit(X, 3 * X[:, 2] + X[:, 0])
        >>> model.importance()["feature"].tolist()
        ['x2', 'x0', 'x1']
        """
        view = View.of(self, positive_class)
        table = importance(self, view, X, of, region, share, sample_weight)
        if not _is_drawn(plot, ax, top):
            return table
        from ensemblage.plots.reading import plot_relative_importance

        return plot_relative_importance(table, top, ax=ax)

    def explain(
        self,
        X: Any,
        *,
        by: str = "terms",
        row: int | None = None,
        positive_class: Any = None,
        plot: bool = False,
        ax: Any = None,
        top: int | None = 10,
    ) -> Any:
        """Each row's prediction as a baseline plus shares that add up exactly, on the link scale.

        The baseline is the training rows' mean, and a term's share is its coefficient times the
        term's distance from its own mean. So a rule that does not hold has a share too.

        Parameters
        ----------
        by : {"terms", "columns"}, default "terms"
            By column, a rule's share is split among its columns or, where it does not hold, among
            those whose condition fails.
        row : int, optional
            The position of one row to explain. The waterfall plot needs one.

        Returns
        -------
        DataFrame or Axes
            Indexed as `X`, with `baseline`, the shares, their `total`, and the `prediction` or
            `probability`. With three classes or more it has the rows once for each `class`.

        Examples
        --------
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = RuleFitRegressor(random_state=0).fit(X, 3 * X[:, 2] + X[:, 0])
        >>> shares = model.explain(X, by="columns")
        >>> np.allclose(shares.loc[:, :"total"].iloc[:, :-1].sum(axis=1), model.predict(X))
        True
        """
        view = View.of(self, positive_class)
        if _is_drawn(plot, ax, top):
            return waterfall(self, view, one_row(X, row), by, top, ax)
        return explain(self, view, X if row is None else one_row(X, row), by)

    def partial_dependence(
        self,
        X: Any,
        features: Any,
        *,
        grid: Any = None,
        scale: str = "link",
        sample_weight: Any = None,
        positive_class: Any = None,
        plot: bool = False,
        ax: Any = None,
    ) -> Any:
        """The exact mean over the rows of `X`, as one column or two are set to each value.

        Parameters
        ----------
        features : column, or list of one or two
        grid : int, list of values, or dict of those by column, optional
            By default every level, or up to 50 numbers from `X` (20 for each of two columns), and
            a missing value if `X` has one.
        scale : {"link", "response"}, default "link"
            The mean of the model's sum, or of its prediction or probability.

        Returns
        -------
        DataFrame or Axes
            The columns are the features, `dependence`, and the `share` of rows nearest to each
            point. With three classes or more it has the points once for each `class`.

        Examples
        --------
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = RuleFitRegressor(random_state=0).fit(X, 3 * X[:, 2] + X[:, 0])
        >>> curve = model.partial_dependence(X, "x2", grid=[0, 1])["dependence"]
        >>> round(curve[1] - curve[0])
        3
        """
        options = {"grid": grid, "scale": scale, "sample_weight": sample_weight}
        view = View.of(self, positive_class)
        return partial_dependence(self, view, X, features, plot=plot, ax=ax, **options)

    def interactions(
        self,
        X: Any,
        y: Any = None,
        order: int = 2,
        n_null: int = 0,
        *,
        features: Any = None,
        sample_weight: Any = None,
        positive_class: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        plot: bool = False,
        ax: Any = None,
        top: int | None = 15,
        **metadata: Any,
    ) -> Any:
        """Friedman's H on the link scale, strongest first.

        Parameters
        ----------
        order : {1, 2, 3}, default 2
            Each column with all the others, pairs, or triples. Past 20,000 pairs or triples, only
            those that share a rule are listed: the rest have H = 0.
        n_null : int, default 0
            Refit the model so often on outcomes drawn from additive fits; 19 or more is best.
            It needs the `X`, `y` and `metadata` (`groups`, `time_order`, `exposure`) of the fit.
        features : list of columns, optional
            Only the sets among these or, if they are fewer than `order`, the sets that hold them.
        n_jobs, random_state : optional
            For the null draws. By default the model's.

        Returns
        -------
        DataFrame or Axes
            The columns are `features`, `h`, and `strength`, the root mean square of the
            interaction. A null adds its means `null_h` and `null_strength`; the `band` that no
            set's strength passes in 95% of draws; `above_band`; and a `p_value` adjusted for all
            the sets.

        Examples
        --------
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = RuleFitRegressor(random_state=0).fit(X, (X[:, 0] > 0) * X[:, 2])
        >>> model.interactions(X)["features"][0]
        ('x0', 'x2')
        """
        view, is_drawn = View.of(self, positive_class), _is_drawn(plot, ax, top)
        question, draws = Question.of(self, view, order, features), []
        check_number("n_null", n_null, 2 * (n_null != 0), whole=True)
        if n_null and y is None:
            raise ValueError("n_null refits the model, so it needs y: interactions(X, y, ...).")
        check_metadata(metadata)
        if n_null:
            data = refit_data(self, X, y, random_state, sample_weight=sample_weight, **metadata)
            rows, shares = data.table, data.weights / data.weights.sum()
            draws = null_draws(self, question, data, n_null, n_jobs or self.n_jobs, verbose)
        else:
            rows = read_rows(self, X)
            shares = row_shares(rows, sample_weight)
        table = interactions_table(question, question.answer(self, rows, shares), draws)
        if not is_drawn:
            return table
        from ensemblage.plots.reading import plot_interactions

        return plot_interactions(table, view.label(), top, ax=ax)

    def stability(
        self,
        X: Any,
        y: Any,
        *,
        of: str = "both",
        n_resamples: int = 50,
        method: str = "bootstrap",
        tolerance: float = 0.15,
        positive_class: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        plot: bool = False,
        ax: Any = None,
        top: int | None = 15,
        **metadata: Any,
    ) -> Any:
        """How often each term and column comes back when the whole fit is repeated on resamples.

        Parameters
        ----------
        X, y, metadata
            As for `fit`, with its `sample_weight`, `groups`, `time_order` or `exposure`.
        of : {"both", "terms", "columns"}, default "both"
        method : {"bootstrap", "half"}, default "bootstrap"
            Draw rows, or whole groups, with replacement; or half of them without.
        tolerance : float, default 0.15
            A term comes back if one on the same columns pushes the same way, and each of its
            conditions (or the span where it slopes) differs in at most this share of the rows.
        n_jobs, random_state : optional
            By default the model's.

        Returns
        -------
        DataFrame or Axes
            Rows of terms and then of columns, with `name`, `kind` (a term's, or "column"),
            `frequency`, the model's own `importance`, and its 5%, 50% and 95% points over
            resamples: `importance_low`, `importance_median` and `importance_high`.

        Examples
        --------
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = RuleFitRegressor(random_state=0).fit(X, X[:, 2])
        >>> model.stability(X, X[:, 2], of="columns", n_resamples=3).iloc[:1, :3]
          name    kind  frequency
        0   x2  column        1.0
        """
        view, is_drawn = View.of(self, positive_class), _is_drawn(plot, ax, top)
        check_metadata(metadata)
        table = stability(
            self,
            view,
            refit_data(self, X, y, random_state, **metadata),
            of=of,
            n_resamples=n_resamples,
            method=method,
            tolerance=tolerance,
            n_jobs=n_jobs or self.n_jobs,
            verbose=verbose,
        )
        if not is_drawn:
            return table
        from ensemblage.plots.reading import plot_stability

        return plot_stability(table, top, ax=ax)

    def plot(self, ax: Any = None, *, top: int | None = 20, positive_class: Any = None) -> Any:
        """The `top` terms, one a row, with conditions, effect and support. Returns the Axes."""
        _is_drawn(True, ax, top)
        return picture(self, View.of(self, positive_class), top, ax)

    def to_sql(
        self, dialect: str = "duckdb", *, output: str = "auto", positive_class: Any = None
    ) -> Any:
        """The model as one SQL expression over unqualified column names.

        Parameters
        ----------
        dialect : {"duckdb", "sqlite", "postgresql"}, default "duckdb"
        output : {"auto", "prediction", "probability", "score"}, default "auto"
            What `predict` gives, a class's probability, or the sum on the link scale. "auto" is the
            probability for two classes or with `positive_class`, and otherwise the prediction.

        Returns
        -------
        str or dict
            The SQL; or a dict by class, for the probabilities or scores of three classes or more.

        Examples
        --------
        >>> import sqlite3
        >>> from ensemblage import RuleFitRegressor
        >>> X = np.arange(100.0).reshape(-1, 1)
        >>> model = RuleFitRegressor(random_state=0).fit(X, 5.0 * (X[:, 0] > 50))
        >>> query = f"SELECT {model.to_sql('sqlite')} FROM (SELECT 70 AS x0)"
        >>> round(sqlite3.connect(":memory:").execute(query).fetchone()[0])
        5
        """
        return to_sql(self, View.of(self, positive_class), dialect, output)


def _is_drawn(plot: bool, ax: Any, top: int | None) -> bool:
    """Whether a picture is asked for. Its size is checked before any long work."""
    check_number("top", top, 1, whole=True, also=[None])
    return plot or ax is not None
