"""Writes the model files of format 1 that every later release must open, with their predictions.

    python -m tests.files.format_1.make

It adds the kinds that have no file yet. A file that a release has shipped with is never rewritten.
"""

import json
from pathlib import Path

import ensemblage as en
from tests.files.examples import BUILDERS, fitted, predictions

FOLDER = Path(__file__).parent
EXPECTED = FOLDER / "predictions.json"


def main():
    expected = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else {}
    for name in BUILDERS:
        for stem in (name, f"{name}_with_rows") if name.startswith("evaluation") else (name,):
            if not (path := FOLDER / f"{stem}.ens").exists():
                en.save(fitted(name), path, rows=stem != name)
                expected[stem] = predictions(fitted(name)).tolist()
    lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(expected.items()))
    EXPECTED.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
