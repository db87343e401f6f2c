"""Messages quote values to help whoever holds the data. A page that is passed on must not."""

import re
from collections.abc import Container

_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")
_ADVICE = re.compile(r"(?<=\.) (--|(To|For another|If it means)\b.* --).*")


def without_values(message: str, names: Container[str]) -> str:
    """A message's first line, with all that it quotes withheld, but for `names`."""
    first = message.partition("\n")[0]
    return _QUOTED.sub(lambda found: found[0] if found[2] in names else "'…'", first)


def for_a_reader(note: str) -> str:
    """A note of the command line, without its advice on options or the cells that it quotes.

    One about a column names it first, and may then quote its cells.
    """
    note = _ADVICE.sub("", note)
    name = _QUOTED.search(note)
    return without_values(note, [name[2]]) if name and note.startswith("Column ") else note
