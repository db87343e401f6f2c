"""Messages quote values to help whoever holds the data. A page that is passed on must not."""

import re
from collections.abc import Container

_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")


def without_values(message: str, names: Container[str]) -> str:
    """A message's first line, with all that it quotes withheld, but for `names`."""
    first = message.partition("\n")[0]
    return _QUOTED.sub(lambda found: found[0] if found[2] in names else "'…'", first)


def without_cells(note: str) -> str:
    """A reader's note. One about a column names it first, and may then quote its cells."""
    name = _QUOTED.search(note)
    return without_values(note, [name[2]]) if name and note.startswith("Column ") else note
