"""A file that is damaged, hostile, too large or too new is refused, and none runs code unasked."""

import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as en
from ensemblage.files.inspection import describe
from ensemblage.files.model import archive
from ensemblage.files.model.archive import ModelFileError, UntrustedFileError
from ensemblage.kernels.tree_layout import COLUMN, CUT, LEFT
from tests.files.examples import Opened, X, Y, fitted, stack

ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ens"


def opened(name, path):
    en.save(fitted(name), path)
    return Opened(path)


def rezipped(path, method=zipfile.ZIP_DEFLATED, **changes):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", method) as new:
        for name, content in members.items():
            new.writestr(name, changes.get(name.partition(".")[0], bytes)(content))
    return path


def test_a_file_of_another_kind_is_named_as_such(path):
    for content in (b"", b"age,y\n1,2\n", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="not an ensemblage model file"):
            en.load(path)
    with zipfile.ZipFile(path, "w") as workbook:
        workbook.writestr("sheet.xml", "<a/>")
    with pytest.raises(ModelFileError, match="not an ensemblage model file"):
        describe(path)
    with pytest.raises(FileNotFoundError):
        en.load(path.with_name("absent.ens"))


def test_a_file_cut_anywhere_is_refused(path):
    en.save(fitted("glm_regressor"), path)
    whole = path.read_bytes()
    for length in range(4, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelFileError, match="cut short"):
            en.load(path)


@pytest.mark.parametrize("member", ["manifest", "objects", "arrays"])
def test_an_altered_member_fails_its_checksum(member, path):
    en.save(fitted("glm_regressor"), path)
    with pytest.raises(ModelFileError, match=f"{member}.* fails its checksum"):
        en.load(rezipped(path, **{member: lambda content: content + b" "}))


def test_a_newer_file_asks_for_an_upgrade(path):
    file = opened("glm_regressor", path)
    file.manifest["ensemblage_format"] = archive.FORMAT + 1
    with pytest.raises(ModelFileError, match=r"format 2.*Upgrade"):
        en.load(file.write(path))


def test_a_decompression_bomb_is_refused_unopened(path, monkeypatch):
    en.save(fitted("glm_regressor"), path)
    rezipped(path, arrays=lambda _: bytes(20 * 2**20))
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(ModelFileError, match="would unpack"):
        en.load(path)


def test_only_deflate_is_unpacked_as_the_other_methods_are_unbounded(path):
    en.save(fitted("glm_regressor"), path)
    with pytest.raises(ModelFileError, match="another method"):
        en.load(rezipped(path, zipfile.ZIP_BZIP2))


def test_an_oversized_file_is_refused(path, monkeypatch):
    en.save(fitted("forest_regressor"), path)
    monkeypatch.setitem(archive._MOST_BYTES, archive.ARRAYS, 1000)
    with pytest.raises(ModelFileError, match="too large"):
        describe(path)


def test_an_endless_list_of_members_is_not_read(path):
    with zipfile.ZipFile(path, "w") as members:
        for number in range(20):
            members.writestr(f"{number}{'x' * 60_000}", b"")
    with pytest.raises(ModelFileError, match="list of members is too long"):
        en.load(path)


@pytest.mark.parametrize(
    ("width", "depth", "message"), [(1, 200, "deeply"), (100, 5, "many parts")]
)
def test_objects_cannot_nest_or_multiply_without_end(width, depth, message, path):
    file = opened("glm_regressor", path)
    for _ in range(depth):
        inner = [{"ref": len(file.objects) - 1}] * width
        file.objects.append({"class": "Learner", "state": {"learner": inner}})
    with pytest.raises(ModelFileError, match=message):
        en.load(file.write(path))


def put(kind, field, index, value):
    return lambda file: file.array(kind, field).__setitem__(index, value)


def swap(kind, field, change, order="C"):
    return lambda f: f.replace(f.states(kind)[0][field]["ref"], change(f.array(kind, field)), order)


def state(kind, **changes):
    return lambda file: [own.update(changes) for own in file.states(kind)]


def loop(file):
    links = file.array("Nodes", "links")
    links[1, LEFT] = 1


def stray_level(file):
    condition = next(own for own in file.states("Condition") if own["levels"])
    condition["levels"] = {"tuple": [4]}


def wider_levels(file):
    """The ensemble's table gets a level that its members' columns lack."""
    *earlier, last = file.objects
    column = {"name": "site", "kind": "category", "levels": {"tuple": list("abcdefgh")}}
    schema = dict(file.objects[last["state"]["schema_"]["ref"]]["state"])
    columns = list(schema["columns"]["tuple"])
    columns[1], last["state"]["schema_"] = {"ref": len(earlier)}, {"ref": len(earlier) + 1}
    schema["columns"] = {"tuple": columns}
    more = [{"class": "Column", "state": column}, {"class": "Schema", "state": schema}]
    file.objects = [*earlier, *more, last]


FOREST, RULES, STACK = "forest_regressor", "rulefit_regressor", "stack_regressor"
FAULTS = {
    "child past its tree": (FOREST, put("Nodes", "links", (0, LEFT), 10**6), "children"),
    "negative child": (FOREST, put("Nodes", "links", (0, LEFT), -1), "children"),
    "loop": (FOREST, loop, "children"),
    "column of a leaf": (FOREST, put("Nodes", "links", (-1, COLUMN), 5), "split columns"),
    "level set": (FOREST, put("Nodes", "links", (0, CUT), -(10**6)), "cuts"),
    "tree start": (FOREST, put("Nodes", "starts", 1, 0), "follow one another"),
    "few values": (FOREST, swap("Nodes", "values", lambda a: a[:-1]), "node values"),
    "wide integers": (FOREST, swap("Nodes", "links", lambda a: a.astype("<i8")), "tree links"),
    "column order": (FOREST, swap("Nodes", "links", np.copy, "F"), "layout"),
    "bin source": (FOREST, put("Bins", "sources", 0, 5), "encoded columns"),
    "short edges": (FOREST, swap("Bins", "edges", lambda a: a[:, :100]), "bin edges"),
    "design source": ("glm_regressor", put("Design", "sources", 0, -1), "encoded columns"),
    "few slopes": ("glm_regressor", swap("GLMRegressor", "slopes_", lambda a: a[:, 1:]), "damaged"),
    "level": (RULES, stray_level, "levels are out of range"),
    "levels of a number": (
        RULES,
        state("Condition", column="age", levels={"tuple": []}),
        "of a number",
    ),
    "few coefficients": (RULES, swap("RuleModel", "solution", lambda a: a[:, 1:]), "coefficients"),
    "text for a bound": (RULES, state("Condition", low="1"), "Condition.low"),
    "cached state": (RULES, state("RuleModel", term_set=None), "term_set"),
    "hidden method": (RULES, state("RuleFitRegressor", _table=None), "no attribute '_table'"),
    "entry in use": (STACK, put("Combination", "used", 0, 3), "entries in use"),
    "member's columns": (STACK, state("Member", columns=["age"]), "entry's columns"),
    "member's levels": (STACK, wider_levels, "entry's columns"),
    "hazard's columns": ("survival", state("Member", columns=["age"]), "entry's columns"),
    "density's columns": ("density", state("Member", columns=["age"]), "entry's columns"),
    "endless range": (STACK, state("Learner", columns={"range": [0, 10**12, 1]}), "too long"),
    "no costs": ("rulefit_binary", state("RuleFitClassifier", costs_=None), "damaged"),
    "cycle": (STACK, state("Member", model={"ref": 10**4}), "reference"),
    "unknown class": (
        STACK,
        lambda f: f.objects[-1].update({"class": "os.system"}),
        "does not know",
    ),
    "no model": (STACK, lambda file: file.objects.pop(), "holds no model"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_even_under_true_checksums(fault, path):
    name, alter, message = FAULTS[fault]
    file = opened(name, path)
    en.load(file.write(path))
    alter(file)
    with pytest.raises(ModelFileError, match=message):
        en.load(file.write(path))


def test_a_pickle_runs_only_when_trusted(path):
    mark = path.with_name("mark")

    class Marks:
        def __reduce__(self):
            return Path.touch, (mark,)

    en.save(fitted("glm_regressor")._with(note_=Marks()), path)
    mark.unlink()  # made when save read its own file back
    assert describe(path).needs_trust
    with pytest.raises(UntrustedFileError, match=r"Marks.*trusted=True"):
        en.load(path)
    with pytest.raises(ValueError, match="trusted='no'"):
        en.load(path, trusted="no")
    assert not mark.exists()
    en.load(path, trusted=True)
    assert mark.exists()


@pytest.mark.parametrize(
    "alter",
    [
        state("SuperLearnerRegressor", formula="I(age)"),
        state("Learner", formula="I(age)"),
        state("Learner", params={"dict": [["formula", "I(age)"]]}),
        state("Learner", grid=[{"dict": [["glm__formula", ["I(age)"]]]}]),
    ],
)
def test_a_formula_that_would_run_at_the_next_fit_needs_trust(alter, path):
    file = opened(STACK, path)
    alter(file)
    with pytest.raises(UntrustedFileError, match=r"formulas \('I\(age\)'\)"):
        en.load(file.write(path))


def test_a_fitted_formula_needs_trust_even_if_no_parameter_shows_it(path):
    file = opened("stack_formula", path)
    state("Learner", formula=None)(file)
    with pytest.raises(UntrustedFileError, match=r"bs\(age"):
        en.load(file.write(path))


def test_describe_names_outside_learners_and_functions(path):
    def quartic(y, prediction):
        return (y - prediction) ** 4

    en.save(stack(library=["glm", KNeighborsRegressor()], loss=quartic).fit(X, Y), path)
    contents = describe(path)
    assert contents.kind == "SuperLearnerRegressor"
    assert contents.versions["ensemblage"] == en.__version__
    assert contents.outside_learners == ["sklearn.KNeighborsRegressor"]
    assert [name.rpartition(".")[2] for name in contents.pickles] == [
        "KNeighborsRegressor",
        "quartic",
    ]
    assert "may keep training rows" in str(contents)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_fuzzed_files_give_a_clear_error_or_a_working_model():
    command = [sys.executable, "-m", "tests.files.fuzz", "--cases", "600", "--seconds", "60"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    counts = dict(part.split("=") for part in run.stdout.split())
    assert int(counts["loaded"]) > 0 < int(counts["refused"])
