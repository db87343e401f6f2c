"""How each database quotes names and text, and reads a column as a table holds it."""

from dataclasses import dataclass
from decimal import Decimal

from ensemblage.core.columns import MICROSECONDS_A_DAY
from ensemblage.core.table import Column


def _enclosed(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which SQL cannot. Rename it and refit.")
    return mark + text.replace(mark, 2 * mark) + mark


@dataclass(frozen=True)
class Dialect:
    """DuckDB's SQL. In the templates, `{0}` is a quoted column."""

    mark: str = '"'
    least: str = "LEAST"
    greatest: str = "GREATEST"
    ignores_case: bool = True
    number_template: str = "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')"
    boolean_template: str = "CAST({0} AS INTEGER)"
    microseconds_template: str = "epoch_us({0})"

    def name(self, text: str) -> str:
        return _enclosed(text, self.mark)

    def text(self, text: str) -> str:
        return _enclosed(text, "'")

    def number(self, value: float) -> str:
        """A double. Without an exponent DuckDB would read a decimal, and round it otherwise."""
        text = repr(float(value) + 0.0)
        return text if "e" in text else f"{text}e0"

    def cut(self, value: float) -> str:
        """A number that must be read to the last bit, as a row may lie exactly on it."""
        return self.number(value)

    def value(self, column: Column) -> str:
        """A column as text, or as a double; NULL where it is missing. Dates are days since 1970."""
        name = self.name(column.name)
        if column.has_levels:
            return f"CAST({name} AS TEXT)"
        if column.kind == "boolean":
            return self.boolean_template.format(name)
        if column.kind == "date":
            ticks = self.microseconds_template.format(name)
            return f"(CAST({ticks} AS DOUBLE PRECISION) / {MICROSECONDS_A_DAY})"
        return self.number_template.format(name)

    def guards(self, column: Column) -> list[str]:
        """Terms of 0 that raise if the column holds the wrong type. A typed database needs none."""
        return []


@dataclass(frozen=True)
class PostgreSQL(Dialect):
    ignores_case: bool = False
    microseconds_template: str = "EXTRACT(EPOCH FROM {0}) * 1000000"

    def text(self, text: str) -> str:
        """A backslash in plain quotes depends on a server's settings, and in E'' it does not."""
        plain = super().text(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain


@dataclass(frozen=True)
class SQLite(Dialect):
    mark: str = "`"  # it would take an unknown "name" for text, and say nothing
    least: str = "MIN"
    greatest: str = "MAX"
    number_template: str = "CAST(NULLIF({0}, '') AS REAL)"  # `.import` leaves '' for an empty cell
    boolean_template: str = number_template
    # Its own functions round to milliseconds, so the fraction of a second is read apart.
    microseconds_template: str = (
        "strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1000000"
        " + round(('0' || substr({0}, 20)) * 1000000)"
    )

    def cut(self, value: float) -> str:
        """It may misread five decimals or more by one bit, but it divides integers exactly."""
        numerator, denominator = Decimal(repr(float(value))).as_integer_ratio()
        if denominator > 10**4 and max(abs(numerator), denominator) < 2**53:
            return f"({numerator} / CAST({denominator} AS REAL))"
        return self.number(value)

    def guards(self, column: Column) -> list[str]:
        """It reads any text as a number and any number as a date, without complaint.

        An expression cannot raise, but a bad JSON path does, and shows itself in the message.
        """
        if column.has_levels:
            return []
        name = self.name(column.name)
        wanted, is_wrong = "a number", f"{name} <> CAST({name} AS NUMERIC)"
        if column.kind == "date":
            wanted = "a date as ISO 8601 text"
            is_wrong = f"({name} NOT GLOB '[0-9][0-9][0-9][0-9]-*' OR julianday({name}) IS NULL)"
        message = self.text(f"Column {column.name} must hold {wanted} or NULL, not ")
        error = f"json_extract('0', {message} || {name})"
        return [f"CASE WHEN {name} <> '' AND {is_wrong} THEN {error} ELSE 0 END"]


DIALECTS = {"duckdb": Dialect(), "sqlite": SQLite(), "postgresql": PostgreSQL()}
