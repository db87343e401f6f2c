"""Reads a formula: which terms it asks for, and of which columns."""

import keyword
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ensemblage.core.checks import listed, suggestion, warn
from ensemblage.core.table import Schema
from ensemblage.superlearner.formula_logic import with_logic_of_r

# Quoted text, a name in backticks, a name that may hold dots as R's do, or a power.
_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`|(?<![\w.])([^\W\d][\w.]*)|\^""")
_NAME = r"`[^`]*`|[^\W\d][\w.]*"
_SIDES = re.compile(r"((?:`[^`]*`|[^`~(]|\([^()]*\))*)~(.*)", re.DOTALL)
_ALIAS = re.compile(r"\b_column_(\d+)\b")
_R_WORDS = {"TRUE": "True", "FALSE": "False", "as.factor": "factor"}


class Term(NamedTuple):
    """A product of factors, each an expression in aliases with formulaic's way to evaluate it."""

    factors: tuple[tuple[str, str], ...]
    columns: tuple[str, ...]

    @property
    def is_plain(self) -> bool:
        """Whether it is a column as it stands."""
        return [method for _, method in self.factors] == ["lookup"]


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed formula. Columns go by aliases, so that no name can be mistaken for code."""

    text: str
    terms: tuple[Term, ...]
    names: tuple[str, ...]  # the column of each alias

    @property
    def columns(self) -> list[str]:
        """The columns that its terms use."""
        return list(dict.fromkeys(name for term in self.terms for name in term.columns))

    def within(self, columns: Collection[str]) -> "Formula":
        """The formula without the terms that need any other column."""
        allowed = set(columns)
        return replace(self, terms=tuple(t for t in self.terms if allowed.issuperset(t.columns)))

    def alias(self, name: str) -> str:
        return _alias(self.names.index(name))

    def spelled(self, text: str) -> str:
        """Text with the columns' names in place of their aliases."""
        return _spelled(text, self.names)


def _alias(position: int) -> str:
    return f"_column_{position}"


def _spelled(text: str, names: tuple[str, ...]) -> str:
    return _ALIAS.sub(lambda match: names[int(match[1])], text)


def _sides(text: str, owner: str) -> tuple[list[str], str]:
    """The names to the left of `~`, and the text to its right."""
    if not (sides := _SIDES.fullmatch(text)):
        return [], text
    left = sides[1].strip()
    if not re.fullmatch(rf"|{_NAME}|Surv\(.*\)", left):
        raise ValueError(
            f"{owner} has {left!r} to the left of ~, but the outcome is always y as it is given. "
            "Transform y itself, and put its name or nothing there."
        )
    return [name.strip("`") for name in re.findall(_NAME, left)], sides[2]


def _aliased(text: str, names: tuple[str, ...], schema: Schema, owner: str) -> str:
    """The text as formulaic takes it. Every name must be a column or a known function."""
    from ensemblage.superlearner.formula_functions import FUNCTIONS

    aliases = {name: _alias(j) for j, name in enumerate(names)}

    def column(name: str) -> str:
        schema.resolve(name, owner)
        if name not in aliases:
            raise ValueError(f"{owner} names {name!r}, a column that is left out. Remove it.")
        return aliases[name]

    def translate(match: re.Match[str]) -> str:
        quoted, ticked, word = match.groups()
        if word is None:
            return quoted or ("**" if ticked is None else column(ticked))
        rest = text[match.end() :].lstrip()
        is_called, (root, dot, attribute) = rest.startswith("("), word.partition(".")
        if re.match("=(?!=)", rest):  # an argument's name
            return word
        if word in schema.input_names and not is_called:
            return column(word)
        if word in _R_WORDS or keyword.iskeyword(word) or (word == "c" and is_called):
            return _R_WORDS.get(word, word)
        if root in FUNCTIONS and (is_called or dot or root[0].isupper()):
            return word
        if dot and root in aliases and (is_called or attribute.startswith("str")):
            return f"{aliases[root]}.{attribute}"
        if word == "offset" and is_called:
            raise ValueError(f"{owner} holds an offset. Pass it to fit, as offset= or exposure=.")
        if is_called:
            raise ValueError(
                f"{owner} calls {word!r}, which is not a known function. "
                + suggestion(word, FUNCTIONS)
            )
        return column(word)

    columns = {aliases[own.name]: own for own in schema.columns}
    return with_logic_of_r(_TOKEN.sub(translate, text), columns, owner)


def parse(text: Any, schema: Schema, columns: Collection[str], owner: str) -> Formula:
    """The formula of a learner that sees `columns`, which are also what a dot stands for."""
    import formulaic
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'{owner} must be text such as "age * sex", not {text!r}.')
    names = tuple(schema.names[j] for j in schema.order)
    outcome, right = _sides(text, owner)
    seen = set(columns).difference(outcome)
    everything = [_alias(j) for j, name in enumerate(names) if name in seen]
    try:
        parsed: Any = formulaic.Formula(
            _aliased(right, names, schema, owner),
            _parser=DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE),
            _context={"__formulaic_variables_available__": everything},
        )
    except (FormulaicError, SyntaxError) as error:
        reason = _spelled(str(error).partition("\n")[0], names)
        raise ValueError(f"{owner}, {text!r}, cannot be read. {reason}") from None
    terms = []
    for term in parsed:
        factors = tuple((factor.expr, factor.eval_method.value) for factor in term.factors)
        if used := dict.fromkeys(names[int(j)] for j in _ALIAS.findall(str(term))):
            terms.append(Term(factors, tuple(used)))
    if "1" not in parsed:
        warn(f"{owner} removes the intercept, which has no effect: each learner fits its own.")
    formula = Formula(text, tuple(terms), names)
    if unseen := [name for name in formula.columns if name not in seen]:
        warn(f"{owner} loses its terms in {listed(unseen)}, which the learner does not see.")
    return formula.within(seen)
