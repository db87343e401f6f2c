import numpy as np
import pytest

from ensemblage import RuleFitClassifier, RuleFitRegressor
from ensemblage.core.folds import own_folds
from ensemblage.rulefit.reading.refits import resampled, simulated


def data_of(model, y, **metadata):
    return model._read(np.arange(len(y), dtype=float)[:, None], y, **metadata)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3], ids=["rows", "groups"])
def test_copies_of_a_row_and_whole_groups_share_a_fold(groups):
    data = data_of(RuleFitRegressor(), np.arange(60.0), groups=groups)
    sample = resampled(data, "bootstrap", np.random.default_rng(0))
    assert sample.weights.sum() == 60
    assert sample.weights.max() > 1
    size = 1 if groups is None else 3
    assert not np.ptp(sample.weights.reshape(-1, size), axis=1).any()
    trained = sample.trainable()
    for train, test in own_folds(trained, 5):
        assert not set(trained.y[train] // size) & set(trained.y[test] // size)


@pytest.mark.parametrize(("method", "counts"), [("bootstrap", [58, 2]), ("half", [29, 1])])
def test_a_rare_class_is_in_every_resample(method, counts):
    data = data_of(RuleFitClassifier(), np.arange(60) < 2)
    for seed in range(20):
        sample = resampled(data, method, np.random.default_rng(seed))
        assert np.bincount(data.y.astype(int), sample.weights).tolist() == counts


@pytest.mark.parametrize(
    ("loss", "draw"),
    [
        ("squared_error", lambda random: random.normal(3, 2, 20_000)),
        ("poisson", lambda random: random.negative_binomial(2, 0.3, 20_000)),
        ("log_loss", lambda random: random.beta(2, 5, 20_000)),
    ],
)
def test_simulated_outcomes_are_as_noisy_as_the_real_ones(loss, draw):
    random = np.random.default_rng(0)
    data = data_of(RuleFitRegressor(loss=loss), draw(random))
    drawn = simulated(data, np.full(len(data), data.y.mean()), random).y
    assert [drawn.mean(), drawn.std()] == pytest.approx([data.y.mean(), data.y.std()], rel=0.03)
    assert abs(np.corrcoef(drawn, data.y)[0, 1]) < 0.03


def test_simulated_classes_follow_their_probabilities():
    data = data_of(RuleFitClassifier(), np.arange(9000) % 3)
    drawn = simulated(data, np.tile([0.2, 0.5, 0.3], (9000, 1)), np.random.default_rng(0)).y
    assert np.bincount(drawn.astype(int)) / 9000 == pytest.approx([0.2, 0.5, 0.3], abs=0.02)


@pytest.mark.parametrize(
    ("loss", "mean", "far"), [("squared_error", 3, 900), ("poisson", 3, 900), ("log_loss", 0.1, 1)]
)
def test_rows_of_almost_no_weight_add_no_noise_to_simulated_outcomes(loss, mean, far):
    random, is_real = np.random.default_rng(0), np.arange(8000) % 2 == 0
    y = np.where(is_real, random.poisson(3, 8000) * mean / 3, far)
    data = data_of(RuleFitRegressor(loss=loss), y, sample_weight=np.where(is_real, 1, 1e-9))
    drawn = simulated(data, np.full(8000, float(mean)), random).y
    assert drawn[is_real].std() == pytest.approx(y[is_real].std(), rel=0.05)
