"""Files of format 1 stay readable."""

import json

import numpy as np
import pytest

import ensemblage as en
from ensemblage.files.inspection import describe
from ensemblage.files.model.classes import allowed_classes
from tests.files.examples import BUILDERS, Opened, predictions
from tests.files.format_1.make import EXPECTED, FOLDER

PREDICTIONS = json.loads(EXPECTED.read_text())


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_kept_file_predicts_as_it_did(name):
    path = FOLDER / f"{name}.ens"
    assert describe(path).format == 1
    model = en.load(path, trusted="formula" in name)
    # Another processor may round a matrix product otherwise.
    np.testing.assert_allclose(predictions(model), PREDICTIONS[name], rtol=1e-10, atol=1e-13)


def test_every_kind_of_model_has_a_kept_file():
    assert BUILDERS.keys() <= PREDICTIONS.keys(), "run: python -m tests.files.format_1.make"


def test_every_class_that_needs_no_pickle_is_in_a_kept_file():
    kept = {entry.get("class") for path in FOLDER.glob("*.ens") for entry in Opened(path).objects}
    assert allowed_classes().keys() - kept == {"AdaptedRegressor", "AdaptedClassifier"}
