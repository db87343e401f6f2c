"""What a user can say about a data file, and how a message asks for it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ensemblage.core.checks import check_number, suggestion

TYPES = ("number", "category", "ordinal", "date", "boolean", "text")
DATE_ORDERS = ("day-first", "month-first")
EVERY_COLUMN = ""


@dataclass(frozen=True)
class Options:
    """The options of `read_data`. Whatever is None is worked out from the file."""

    sheet: str | int | None = None
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    catalog: str | None = None
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column
    types: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # or levels in order
    as_flags: bool = False  # whether messages speak of `--decimal ,` or of `decimal=','`

    def __post_init__(self) -> None:
        check_number("header_row", self.header_row, 1, whole=True, also=[None])
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii()
        ):
            raise ValueError(f"{self.ask('separator', self.separator)} is not one plain character.")
        for name, choices in (("decimal", (".", ",")), ("dates", DATE_ORDERS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(
                    f"{self.ask(name, value)} is not known. {suggestion(value, choices)}"
                )
        for name, kind in self.types.items():
            if isinstance(kind, str) and kind not in TYPES:
                raise ValueError(
                    f"{self.ask_type(name, kind)} is not known. {suggestion(kind, TYPES)}"
                )
            if not isinstance(kind, str) and len(set(kind)) < len(kind):
                raise ValueError(f"The order given for column {name!r} repeats a level.")

    def ask(self, option: str, value: str | int) -> str:
        """An option and its value, as this user would type them."""
        if self.as_flags:
            return f"--{option.replace('_', '-')} {shlex.quote(str(value))}"
        return f"{option}={[value] if option == 'missing' else value!r}"

    def ask_type(self, column: str, kind: str | Sequence[str]) -> str:
        """The option that sets a column's type, or the order of its levels."""
        if self.as_flags:
            return self.ask("type", f"{column}={kind if isinstance(kind, str) else '<'.join(kind)}")
        return f"types={ {column: kind}!r}"
