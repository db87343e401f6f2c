"""`validate` scores a saved model on a cohort."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import ensemblage as en


def test_the_error_is_that_of_the_weighted_predictions(command, fit, study):
    table = study.assign(w=np.arange(120) % 3)
    fit(table[:80], "--weight w")
    (cohort := table[80:]).to_csv("cohort.csv", index=False)
    errors = np.abs(en.load("model.ens").predict(cohort) - cohort.y)
    found = command("validate model.ens cohort.csv --format csv").table()
    mae = found.query("name == 'super_learner' and metric == 'mae'").estimate.item()
    assert mae == pytest.approx(np.average(errors, weights=cohort.w))
    assert "27 new rows" in command("validate model.ens cohort.csv").out


@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1), (False, True)])
def test_each_subgroup_gets_its_own_auc(command, fit, study, classes):
    table = study.assign(y=np.where(study.y > 4, *classes[::-1]))
    fit(table)
    rows = json.loads(command("validate model.ens train.csv --by code --format json").out)
    found = {r["by"]: r["estimate"] for r in rows if (r["name"], r["metric"]) == ("glm", "auc")}
    risk = en.load("model.ens").predict_proba(table)[:, 1]
    expected = {
        code: roc_auc_score(part.y, risk[part.index]) for code, part in table.groupby("code")
    }
    assert found == pytest.approx(expected)


def test_an_unknown_class_is_named_with_its_row(command, fit, study):
    table = study.assign(y=np.where(study.y > 4, "yes", "no"))
    fit(table)
    table.assign(y=table.y.mask(table.index == 5, "maybe")).to_csv("cohort.csv", index=False)
    assert "'maybe' in row 7" in command("validate model.ens cohort.csv", status=1).err
