"""A small study, a fitted model of every kind, and tools that take a model file apart."""

import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd

import ensemblage as en
from ensemblage.files.model import archive
from ensemblage.superlearner.learner import BUILT_IN

SMALL = {"n_estimators": 8, "max_rules": 60, "n_alphas": 10, "random_state": 0}
FOREST = en.Learner("forest", params={"n_estimators": 4})


def _spread(n_rows, step):
    """Evenly spread numbers from 0 to 1 that, unlike random ones, no release of NumPy changes."""
    return np.arange(1, n_rows + 1) * step % 1


def table(n_rows=90, shift=0.0):
    a, b, c, d, e = (_spread(n_rows, root**0.5 + shift) for root in (2, 3, 5, 7, 11))
    return pd.DataFrame(
        {
            "age": 20 + 60 * a,
            "site": np.array(["north", "east", "south", "west"])[(4 * b).astype(int)],
            "ldl": np.where(c < 0.15, np.nan, 5 * c),
            "worry": pd.Categorical.from_codes((3 * d).astype(int), ["no", "some", "much"], True),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta((400 * e).round(), "D"),
        }
    )


X, NEW = table(), table(12, shift=0.013)
Y = (X.age / 20 + 2 * (X.age > 50) * X.site.isin(["north", "west"])).to_numpy()
Y = Y + _spread(len(X), 13**0.5)
SICK = np.where(np.median(Y) < Y, "sick", "well")
GRADE = np.array(["low", "middle", "high"])[Y.argsort().argsort() * 3 // len(Y)]
FOLLOW_UP = pd.DataFrame({"time": 10 / Y, "event": _spread(len(X), 17**0.5) < 0.75})
SITES = np.arange(len(X)) % 9


def small(kind, **settings):
    known = kind().get_params()
    return kind(**{key: value for key, value in SMALL.items() if key in known} | settings)


def stack(kind=en.SuperLearnerRegressor, library=None, **settings):
    library = {"glm": "glm", "cart": "cart", "forest": FOREST} if library is None else library
    return kind(library, **{"cv": 3, "random_state": 0} | settings)


def _learners():
    for name, (regressor, classifier) in BUILT_IN.items():
        yield f"{name}_regressor", lambda kind=regressor: small(kind).fit(X, Y)
        yield f"{name}_classifier", lambda kind=classifier: small(kind).fit(X, GRADE)


def _selective_library():
    return {
        "some": en.Learner("cart", columns=["site", "age"]),
        "screened": en.Learner("glm", screen=en.Screener("top_correlation", k=2)),
        "rules": small(en.RuleFitClassifier),
    }


def _densities():
    return [
        en.DensityLearner("glm", residuals="normal"),
        en.DensityLearner("cart", scale="glm"),
    ]


def _skewed_density():
    """A skew is kept only where it shows, which takes more rows."""
    rows = table(400)[["age"]]
    y = np.sign(rows.age - 50) * (1 + np.log(_spread(len(rows), 13**0.5)))
    return stack(en.SuperLearnerDensity, [en.DensityLearner("mean", skew="glm")]).fit(rows, y)


BUILDERS = dict(_learners()) | {
    "rulefit_binary": lambda: small(en.RuleFitClassifier, positive_class="sick").fit(X, SICK),
    "stack_regressor": lambda: stack().fit(X, Y, groups=SITES),
    "stack_counts": lambda: stack(loss="poisson").fit(X, Y.round(), exposure=X.age),
    "stack_fractions": lambda: stack(loss="log_loss", meta_learner="nnloglik").fit(X, Y / 8),
    "stack_binary": lambda: stack(en.SuperLearnerClassifier, _selective_library()).fit(X, SICK),
    "stack_multiclass": lambda: stack(en.SuperLearnerClassifier, meta_learner="cart").fit(X, GRADE),
    "stack_formula": lambda: stack(
        library={"curve": en.Learner("glm", formula="bs(age, df=4) + site * log(ldl)")}
    ).fit(X, Y),
    "density": lambda: stack(en.SuperLearnerDensity, _densities()).fit(X, Y),
    "skewed_density": _skewed_density,
    "survival": lambda: stack(
        en.SuperLearnerSurvival, ["mean", "glm", "cart"], periods=3, meta_learner="cart"
    ).fit(X, FOLLOW_UP),
    "evaluation": lambda: en.evaluate(
        stack(en.SuperLearnerClassifier), X, SICK, groups=SITES, keep_models=True
    ),
    "evaluation_rules": lambda: en.evaluate(
        small(en.RuleFitRegressor), X, Y, cv=2, keep_models=True
    ),
    "evaluation_survival": lambda: en.evaluate(
        stack(en.SuperLearnerSurvival, ["mean", "glm"], periods=2), X, FOLLOW_UP
    ),
}


@cache
def fitted(name):
    return BUILDERS[name]()


def predictions(model, rows=NEW):
    """The fullest prediction that a model, or a result's model, gives."""
    model = model.model if isinstance(model, en.Evaluation) else model
    for method in ("predict_proba", "predict_quantiles", "predict_survival", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(rows)
    raise AssertionError(model)


class Opened:
    """A model file's content, to be changed and written again with true checksums."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as members:
            self.manifest = json.loads(members.read(archive.MANIFEST))
            self.objects = json.loads(members.read(archive.OBJECTS))
            content, offset, self.arrays = members.read(archive.ARRAYS), 0, {}
        for number, entry in enumerate(self.objects):
            if "array" in entry:
                flat = np.frombuffer(content, entry["array"], int(np.prod(entry["shape"])), offset)
                self.arrays[number] = flat.reshape(entry["shape"], order=entry["order"]).copy("K")
                offset += flat.nbytes + -flat.nbytes % 16

    def states(self, kind):
        return [entry["state"] for entry in self.objects if entry.get("class") == kind]

    def array(self, kind, field):
        return self.arrays[self.states(kind)[0][field]["ref"]]

    def replace(self, number, array, order="C"):
        self.arrays[number] = array
        self.objects[number] = {"array": array.dtype.str, "shape": [*array.shape], "order": order}

    def write(self, path):
        parts = [
            a.tobytes("F" if self.objects[j].get("order") == "F" else "C")
            for j, a in self.arrays.items()
        ]
        members = {
            archive.MANIFEST: [json.dumps(self.manifest).encode()],
            archive.OBJECTS: [json.dumps(self.objects).encode()],
            archive.ARRAYS: [part + bytes(-len(part) % 16) for part in parts],
        }
        archive.write_archive(path, members)
        return path
