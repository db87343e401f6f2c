"""Fuzzes the model-file loader with changed copies of the kept files, under a cap on memory.

    python -m tests.files.fuzz --cases 100000 --seconds 300

A file must be refused with a ModelFileError, or else load and predict. Anything else ends the run
with the number of its case, which `--first` repeats. Most cases have their checksums made true.
"""

import argparse
import contextlib
import copy
import faulthandler
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from numba.core.errors import NumbaError

import ensemblage as en
from ensemblage.files.inspection import describe
from ensemblage.files.model.archive import ModelFileError
from ensemblage.files.model.classes import allowed_classes
from ensemblage.files.model.values import FORMS
from ensemblage.rulefit.fitting import RuleFit
from tests.files.examples import Opened, X, predictions
from tests.files.format_1.make import FOLDER

EXTRA_MEMORY, SECONDS_A_CASE = 2**30, 30
NUMBERS = [0, 1, -1, 2, 3, 5, 255, 256, 10**6, 2**31 - 1, -(2**31), 2**63 - 1]
VALUES = [*NUMBERS, 2**70, 0.5, 1e308, float("nan"), None, True, "", "age", "category", [], {}]
VALUES += [{"tuple": []}, {"dict": []}, {"float": ["inf"]}, {"range": [0, 10**12, 1]}]


def places(value):
    """Every (container, key) within some JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def change_json(file, draw):
    entry = draw.choice(
        [file.manifest, *(e for e in file.objects if "class" in e), *file.objects[:2]]
    )
    container, key = draw.choice(list(places(entry)) or [([0], 0)])
    old = container[key]
    match draw.randrange(6):
        case 0:
            del container[key]
        case 1:
            container[key] = {"ref": draw.randrange(len(file.objects))}
        case 2:
            other, its = draw.choice(list(places(file.objects)))
            container[key] = copy.deepcopy(other[its])
        case 3 if isinstance(old, list):
            container[key] = draw.choice([old[::-1], old * 2, old[1:]])
        case 3:
            container[key] = old + 1 if type(old) is int else {draw.choice(list(FORMS)): [old]}
        case _:
            container[key] = copy.deepcopy(draw.choice(VALUES))


def change_class(file, draw):
    draw.choice([e for e in file.objects if "state" in e])["class"] = draw.choice(
        sorted(allowed_classes())
    )


def change_reference(file, draw):
    """Point at another object of the same class, which the checks of types cannot tell."""
    holder = draw.choice([c for c, key in places(file.objects) if key == "ref"])
    with contextlib.suppress(TypeError):
        kind = file.objects[holder["ref"]].get("class")
        holder["ref"] = draw.choice(
            [j for j, e in enumerate(file.objects) if e.get("class") == kind]
        )


def change_element(file, draw):
    whole = [a for a in file.arrays.values() if a.size and a.dtype.kind in "iu"]
    array = draw.choice(draw.choice([whole, None]) or [a for a in file.arrays.values() if a.size])
    j = draw.randrange(array.size)
    if array.dtype.kind == "f":
        array.flat[j] = draw.choice([np.nan, np.inf, -1e300, 0, -1])
    else:
        value = draw.choice([*NUMBERS, len(array), *(int(array.flat[j]) + d for d in (-1, 1, 2))])
        array.flat[j] = np.array(value % 2**64, np.uint64).astype(array.dtype)


def change_layout(file, draw):
    number = draw.choice(list(file.arrays))
    a = np.atleast_1d(file.arrays[number])
    shapes = [a[:-1], a[:0], a[..., :-1], a.T, a[None], a.ravel(), np.concatenate([a, a])]
    other = a.astype(draw.choice(["<i4", "<i8", "<f4", "<f8", "u1", "?"]))
    file.replace(number, draw.choice([*shapes, other, other]), draw.choice("CCF"))


def change_bytes(content, draw):
    content = bytearray(content)
    for _ in range(draw.randint(1, 4)):
        # The headers at either end are where a change is not simply a wrong checksum.
        start = draw.choice(
            [draw.randrange(80), -draw.randint(1, 300), draw.randrange(len(content))]
        )
        content[start : start + draw.choice([0, 1, 1, 4])] = draw.randbytes(draw.choice([1, 1, 4]))
    return content


CHANGES = [*[change_json, change_element] * 3, change_layout, change_reference, change_class]


def write_case(number, sources, path):
    draw = random.Random(number)
    source = draw.choice(sources)
    if draw.random() < 0.1:
        path.write_bytes(change_bytes(source.read_bytes(), draw))
        return
    file = Opened(source)
    for change in draw.choices(CHANGES, k=draw.choice([1, 1, 2, 3])):
        with contextlib.suppress(IndexError):  # an earlier change left nothing of this kind
            change(file, draw)
    file.write(path)


def assert_no_kernel_failed(error):
    """With NUMBA_BOUNDSCHECK=1, a kernel's stray index shows among an error's causes."""
    while error is not None:
        assert str(error) != "index is out of bounds"
        assert not isinstance(error, NumbaError | MemoryError)
        error = error.__cause__ or error.__context__


def outcome_of(path):
    with contextlib.suppress(ModelFileError):
        str(describe(path))
    try:
        model = en.load(path)
    except ModelFileError as error:
        assert_no_kernel_failed(error)
        return "refused"
    try:  # the other ways to reach a kernel
        if isinstance(model, RuleFit):
            model.prune(2).predict(X)
        if isinstance(model, en.Evaluation) and model.kept_models:
            model.cross_predict(X)
    except Exception as error:
        assert_no_kernel_failed(error)
    try:
        predictions(model, X)
    except ValueError as error:  # such as for a renamed column: the model is for another table
        assert_no_kernel_failed(error)
        return "unsuited"
    return "loaded"


def cap_memory():
    import resource

    pages = int(Path("/proc/self/statm").read_text().split()[0])
    cap = pages * resource.getpagesize() + EXTRA_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--first", 0), ("--cases", 1000), ("--seconds", 60)):
        parser.add_argument(name, type=int, default=default)
    options, counts = parser.parse_args(), Counter(loaded=0, refused=0)
    sources = [path for path in sorted(FOLDER.glob("*.ens")) if not describe(path).needs_trust]
    for source in sources:
        assert outcome_of(source) == "loaded", source
    warnings.simplefilter("ignore")
    faulthandler.enable()
    cap_memory()
    deadline = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        for number in range(options.first, options.first + options.cases):
            path = Path(folder, f"case-{number}.ens")  # after a crash, it is still there
            write_case(number, sources, path)
            faulthandler.dump_traceback_later(SECONDS_A_CASE, exit=True)
            try:
                counts[outcome_of(path)] += 1
            except BaseException:
                print(f"Case {number} failed.", file=sys.stderr)
                raise
            path.unlink()
            if time.monotonic() > deadline:
                break
    print(*(f"{name}={count}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
