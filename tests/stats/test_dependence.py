"""Design effects against statsmodels, against arithmetic, and in a simulated test of shift."""

import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS

from faircmp_report.stats.dependence import Clusters, Dependence, typical_size
from faircmp_report.stats.psi import decile_bins, stability


def clustered(rng, unit, correlation):
    """Unit variance, and this correlation between two rows of one unit."""
    shared = rng.normal(size=unit.max() + 1)[unit]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=len(unit))


def autoregressive(rng, rows, correlation):
    values = rng.normal(size=rows + 100)
    return np.convolve(values, correlation ** np.arange(100), "valid")[:rows]


def test_the_typical_size_weights_each_unit_by_its_rows():
    assert typical_size(np.array(list("aaab"))) == (3 * 3 + 1 * 1) / 4
    assert typical_size(None) == typical_size(np.arange(9)) == 1


def test_effects_combine_by_arithmetic():
    found = [Dependence(0.1, 3), Dependence(0.5, 1)]
    assert Dependence(0.25, 2).rows_for_one(9) == 2 + 0.25 * 8
    assert Dependence.mean(found) == Dependence(0.3, 2)
    assert Dependence.strongest(found) == Dependence(0.5, 3)
    assert Dependence.strongest([]).rows_for_one(50) == 1


def test_the_count_is_that_of_the_fewer_parts():
    rows = np.arange(60)
    assert Clusters(rows % 12 * 10, rows // 15).count == 4
    assert Clusters(rows % 12 * 10, None).count == 12
    assert Clusters(None, None).count == np.inf


@pytest.mark.parametrize("sizes", [[6] * 80, [1, 2, 5, 16] * 40], ids=["equal", "unequal"])
def test_the_design_effect_is_statsmodels_ratio_of_clustered_to_plain_variance(sizes):
    rng = np.random.default_rng(0)
    unit = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values, clusters = clustered(rng, unit, 0.4), Clusters(unit, None)
    mean = OLS(values, np.ones(len(unit)))
    robust, plain = (
        mean.fit(cov_type="cluster", cov_kwds={"groups": unit}),
        mean.fit(cov_type="HC0"),
    )
    # The two small-sample corrections coincide only for equal sizes.
    expected = pytest.approx((robust.bse / plain.bse)[0] ** 2, rel=1e-9 if sizes[0] == 6 else 0.01)
    assert clusters.of_numbers(values).rows_for_one(clusters.unit_size) == expected


@pytest.mark.parametrize("correlation", [0, 0.2, 0.7])
@pytest.mark.parametrize("sizes", [[8] * 40, [1, 2, 5, 16] * 20], ids=["equal", "unequal"])
def test_the_correlation_within_units_is_recovered(sizes, correlation):
    rng, unit = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    clusters = Clusters(unit, None)
    found = [clusters.of_numbers(clustered(rng, unit, correlation)) for _ in range(500)]
    assert Dependence.mean(found).within_units == pytest.approx(correlation, abs=0.03)


@pytest.mark.parametrize("correlation", [0.3, 0.7])
def test_the_effect_over_time_is_that_of_an_autoregression(correlation):
    rng, clusters = np.random.default_rng(0), Clusters(None, np.arange(4000) // 200)
    found = [clusters.of_numbers(autoregressive(rng, 4000, correlation)) for _ in range(200)]
    expected = (1 + correlation) / (1 - correlation)
    assert Dependence.mean(found).over_time == pytest.approx(expected, rel=0.08)


def test_a_steady_trend_and_a_constant_are_no_dependence():
    rows = np.arange(1000)
    assert Clusters(None, rows // 25).of_numbers(rows / 1000) == Dependence()
    assert Clusters(rows % 7, rows // 25).of_numbers(np.ones(1000)) == Dependence()


@pytest.mark.parametrize("by", ["unit", "time"])
def test_a_test_of_shift_keeps_its_error_rate_and_its_power(by):
    rng, part = np.random.default_rng(0), np.arange(1000) // (20 if by == "unit" else 50)
    clusters = Clusters(part, None) if by == "unit" else Clusters(None, part)

    def draw():
        return clustered(rng, part, 0.5) if by == "unit" else autoregressive(rng, 1000, 0.8) * 0.6

    def rejections(shift):
        found = []
        for _ in range(300):
            bins = decile_bins(draw(), draw() + shift)
            effect = clusters.of_bins(bins[0]).rows_for_one(clusters.unit_size)
            found.append([stability(*bins, (each, each)).p < 0.05 for each in (effect, 1)])
        return np.mean(found, axis=0)

    (false_alarms, if_ignored), (power, _) = rejections(0), rejections(0.7)
    assert false_alarms <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)
    assert if_ignored > 0.3
    assert power > 0.8
