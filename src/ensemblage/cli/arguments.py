"""The commands and their options. Each class is one command, and its docstring is the help."""

from collections.abc import Sequence
from dataclasses import dataclass
from inspect import cleandoc
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ensemblage import __version__


def _option(name: str, metavar: str | None, text: str, **settings: Any) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=text, show_default=False, **settings)


def _argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


Text = str | None
Texts = list[str] | None
Whole = int | None
File = Path | None
Kind = Literal["continuous", "binary", "multiclass", "count", "fraction", "density"]

# fmt: off
Data = Annotated[Path, _argument("DATA", "A CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file.")]
Model = Annotated[Path, _argument("MODEL", "A model file, from `fit --out`.")]
Ids = Annotated[Texts, _option("id", "COLUMNS", "Identifiers: never predictors, and copied by `predict`.")]
Weight = Annotated[Text, _option("weight", "COLUMN", "Case weights.")]
Group = Annotated[Text, _option("group", "COLUMN", "Rows that belong together, such as one patient's visits.")]
Exposure = Annotated[Text, _option("exposure", "COLUMN", "For counts: each row's time at risk.")]
FollowUp = Annotated[Text, _option("follow-up", "COLUMN", "For survival: the time to the event or to censoring. The target says which it was.")]
Positive = Annotated[Text, _option("positive-class", "CLASS", "The value of the target that is the event. Default: the later of two classes in sorted order, or what `fit` was given.")]
Plots = Annotated[File, _option("plots", "FOLDER", "Write the plots there, as PNG files.")]
Trusted = Annotated[bool, _option("trusted", None, "Let the model file run the pickles or formulas that it holds.")]


@dataclass(kw_only=True)
class Reads:
    """The options of every command that reads a data file."""

    missing: Annotated[Texts, _option("missing", "[COLUMN=]CODE", "One more code for a missing value, such as 999 or age=999.")] = None
    dates: Annotated[Text, _option("dates", "ORDER", "How to read 01/02/2024: day-first or month-first.")] = None
    decimal: Annotated[Text, _option("decimal", "MARK", "The decimal mark, . or , if the file does not show it.")] = None
    separator: Annotated[Text, _option("separator", "CHARACTER", "What lies between fields, such as ';' or tab.")] = None
    header_row: Annotated[Whole, _option("header-row", "N", "The row that holds the column names.", min=1)] = None
    sheet: Annotated[Text, _option("sheet", "SHEET", "A workbook's sheet, by name or number.")] = None
    encoding: Annotated[Text, _option("encoding", "NAME", "The encoding of a file that is not UTF-8, such as cp1252.")] = None
    catalog: Annotated[File, _option("catalog", "FILE", "The value labels of a SAS file.")] = None


@dataclass
class Fit(Reads):
    """Fit a model, and score it on rows that it never saw.

    \b
    Examples:
      ensemblage fit study.csv --target died --out model.ens --report report.html
      ensemblage fit study.xlsx --target bp --model rulefit --max-terms 10
      ensemblage fit cohort.dta --target died --follow-up years --horizon 5
    """

    data: Data
    target: Annotated[str, _option("target", "COLUMN", "The column to predict.")]
    model: Annotated[Literal["superlearner", "rulefit"], _option("model", "MODEL", "superlearner (the default), or rulefit for a short list of rules.")] = "superlearner"
    outcome: Annotated[Kind | None, _option("outcome", "KIND", "continuous, binary, multiclass, count or fraction; or density, for prediction intervals. Default: inferred.")] = None
    positive_class: Positive = None
    follow_up: FollowUp = None
    horizon: Annotated[float | None, _option("horizon", "TIME", "For survival: the time by which risks are predicted and scored. Default: when 5% are still followed.")] = None
    out: Annotated[File, _option("out", "FILE", "Save the model, for `predict`, `validate` and `show`.")] = None
    report: Annotated[File, _option("report", "FILE", "Write a report as one HTML page.")] = None
    plots: Plots = None

    ids: Ids = None
    exclude: Annotated[Texts, _option("exclude", "COLUMNS", "Columns to leave out, with commas between them.")] = None
    types: Annotated[Texts, _option("type", "COLUMN=TYPE", "number, category, ordinal, date or boolean; or levels in order, as in 'pain=low<high'.")] = None
    weight: Weight = None
    group: Group = None
    time_order: Annotated[Text, _option("time-order", "COLUMN", "Dates or numbers: every fold then trains on the past and tests on the future.")] = None
    time: Annotated[Text, _option("time", "COLUMN", "Refused, as it could mean --follow-up or --time-order.", hidden=True)] = None
    exposure: Exposure = None

    folds: Annotated[Text, _option("folds", "N", "The number of folds (10 by default), or auto, or loo to leave one out.")] = None
    loss: Annotated[Text, _option("loss", "NAME", "The loss to score by, such as absolute_error or brier.")] = None
    learners: Annotated[Texts, _option("learners", "NAMES", "Super Learner: any of mean, glm, glmnet, cart, forest, gam, boosting and rulefit; or broad. Default: glm,glmnet,forest.")] = None
    max_terms: Annotated[Whole, _option("max-terms", "N", "Rules: the most terms in the model.", min=1)] = None
    max_conditions: Annotated[Whole, _option("max-conditions", "N", "Rules: the most conditions in one rule.", min=1)] = None
    rules_only: Annotated[bool, _option("rules-only", None, "Rules: no linear terms and no hinges.")] = False
    unbiased: Annotated[bool, _option("unbiased", None, "Rules: splits that do not favour columns with many values.")] = False
    stability: Annotated[Whole, _option("stability", "N", "Rules: refit on N resamples, and say how often each term comes back.", min=2)] = None
    seed: Annotated[int, _option("seed", "N", "One seed gives one result. Default: 0.", min=0, max=2**32 - 1)] = 0
    jobs: Annotated[int, _option("jobs", "N", "Fits to run at once. Default: -1, for every core.", min=-1)] = -1
    scheduler: Annotated[Text, _option("scheduler", "ADDRESS", "Run the fits on the Dask cluster of this scheduler.")] = None


@dataclass
class Predict(Reads):
    """Predict each row of a file, in its order.

    \b
    Examples:
      ensemblage predict model.ens new.csv --out predictions.csv
      ensemblage predict survival.ens new.csv --horizon 1,3,5
    """

    model: Model
    data: Data
    out: Annotated[File, _option("out", "FILE", "A .csv, .tsv, .xlsx or .parquet file. Default: CSV on standard output.")] = None
    ids: Ids = None
    exposure: Exposure = None
    positive_class: Positive = None
    horizon: Annotated[Texts, _option("horizon", "TIMES", "For survival: the times by which to give the risk, with commas between them. Default: as in training.")] = None
    coverage: Annotated[float | None, _option("coverage", "SHARE", "For a density: the chance that an interval holds the outcome. Default: 0.9.")] = None
    trusted: Trusted = False


@dataclass
class Validate(Reads):
    """Score a saved model on a new cohort. Nothing is refitted.

    \b
    Example:
      ensemblage validate model.ens cohort.csv --by site
    """

    model: Model
    data: Data
    target: Annotated[Text, _option("target", "COLUMN", "The observed outcome. Default: the column of its name in training.")] = None
    by: Annotated[Text, _option("by", "COLUMN", "Score each subgroup alone.")] = None
    weight: Weight = None
    group: Group = None
    exposure: Exposure = None
    positive_class: Positive = None
    follow_up: FollowUp = None
    horizon: Annotated[float | None, _option("horizon", "TIME", "For survival: the time at which to score the risks. Default: as in training.")] = None
    format: Annotated[Literal["text", "csv", "json"], _option("format", "FORMAT", "text (the default), csv or json.")] = "text"
    plots: Plots = None
    trusted: Trusted = False


@dataclass
class Show:
    """Print a saved model's weights or rules, and what its file holds.

    \b
    Examples:
      ensemblage show model.ens
      ensemblage show rules.ens --format sql --dialect postgresql
    """

    model: Model
    format: Annotated[Literal["text", "csv", "json", "sql"], _option("format", "FORMAT", "text (the default), csv, json, or sql for a rule model.")] = "text"
    dialect: Annotated[Literal["duckdb", "sqlite", "postgresql"] | None, _option("dialect", "NAME", "Of the SQL: duckdb (the default), sqlite or postgresql.")] = None
    trusted: Trusted = False


@dataclass
class Demo:
    """Fit a Super Learner and a short rule model to a real table.

    \b
    Example:
      ensemblage demo --plots demo
    """

    plots: Plots = None
# fmt: on


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"ensemblage {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, _option("version", None, "Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Ensembles for tables that you can trust (the Super Learner) and read (RuleFit).

    \b
    Example:
      ensemblage fit study.csv --target died --out model.ens --report report.html
      ensemblage predict model.ens new.csv --out predictions.csv
    """


def parse(arguments: Sequence[str]) -> Any:
    """The command that was asked for, with its options. Help and mistakes raise SystemExit."""
    requests = []
    app = typer.Typer(
        callback=_program,
        result_callback=lambda request, **_: requests.append(request),
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,  # importing rich would double the wait for help
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in (Fit, Predict, Validate, Show, Demo):
        app.command(command.__name__.lower(), help=cleandoc(command.__doc__ or ""))(command)
    try:
        app(list(arguments), prog_name="ensemblage")
    except SystemExit:
        if not requests:
            raise
    return requests[0]
