"""Row names, masked codes, serial dates, subtotals and invisible characters."""

import numpy as np
import pandas as pd
import pytest
from support.tables import excluded, load, noisy_table, roles

from faircmp_report.contract import load_contract
from faircmp_report.holdout.assignment import assign
from faircmp_report.holdout.ledger import Ledger
from faircmp_report.reading.labels import negated_label
from faircmp_report.utils.errors import InputError


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("name", ["{}", "car {}"])
def test_r_row_names_are_a_column_that_no_model_sees(write, separator, name):
    rows = [
        [f'"{name.format(3 * at + 1)}"', str(at % 7 / 2), f'"{"ny"[at % 2]}"'] for at in range(40)
    ]
    dataset = load(write("\n".join(map(separator.join, [['"a"', '"y"'], *rows]))))
    assert list(dataset.table.features) == ["a"]
    assert list(dataset.table.frame["a"][:3]) == [0, 0.5, 1]


def test_a_header_that_lacks_another_name_is_still_refused(write):
    with pytest.raises(InputError, match="4 fields"):
        load(write("id,a,y\n" + "".join(f"{at},{at % 2},5,no\n" for at in range(1, 9))))


@pytest.mark.parametrize(
    ("spell", "role"),
    [
        (lambda n: f"{n:03}xx", "categorical"),
        (lambda n: f"{n + 100}XX", "categorical"),
        (lambda n: f"{n + 9400}x", "categorical"),
        (lambda n: f"{n + 100}{'**' if n == 5 else 10}", "categorical"),
        (lambda n: f"{n}x", "numeric"),
        (lambda n: f"{n / 4}x", "numeric"),
        (lambda n: f"{n + 100}kg", "numeric"),
    ],
)
def test_a_masked_code_is_no_number_but_a_multiple_is(load_columns, spell, role):
    assert roles(load_columns({"c": [spell(at % 30) for at in range(120)]}))["c"] == role


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["notill", "ill"], "ill"),
        (["Fraud", "Non-fraud"], "Fraud"),
        (["no-recurrence-events", "recurrence-events"], "recurrence-events"),
        (["normal", "abnormal"], None),
        (["paid", "unpaid"], None),
    ],
)
def test_the_label_that_the_other_negates(labels, positive):
    assert negated_label(labels) == positive


def test_serial_numbers_as_time_are_dates(write):
    table = noisy_table(60).assign(t=46023 + np.arange(60) / 2)  # 46023 is 1 January 2026
    test = write(table.assign(t=table.t + 100).to_csv(index=False))
    frame = load(table, time="t", sections={"design": {"test": str(test)}}).table.frame
    assert list(frame["t"][[1, 60]]) == [
        pd.Timestamp("2026-01-01 12:00"),
        pd.Timestamp("2026-04-11"),
    ]
    for start in ("2026-01-11", 46033):
        assert len(load(table, time="t", where={"t": {"from": start}}).table) == 40
    assert load(table, time="t", read={"numeric": ["t"]}).table.targets.time[0] == 46023
    assert load(table.assign(t=range(60)), time="t").table.targets.time[5] == 5
    assert roles(load(table))["t"] == "numeric"


def test_a_ledger_made_on_the_numbers_keeps_its_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = noisy_table(90).assign(t=np.round(46023 + np.arange(90) / 7, 9))
    ledger = Ledger(load_contract({"data": {"path": "t", "target": "y"}}).ledger_folder)
    before = assign(load(table[:80], time="t", read={"numeric": ["t"]}), 0.25, ledger)
    after = assign(load(table, time="t"), 0.25, ledger)
    assert list(after.identity.serials) == list(range(90))
    assert list(after.development) == list(before.development) == list(range(60))


def report(label, sizes=(4, 1, 6)):
    lines, total = ["region,shop,sales,y"], 0
    for region, size in zip(("North", "East", "South"), sizes, strict=True):
        sales = [10.5 + 3 * at for at in range(size)]
        lines += [f"{region},s{at % 2},{each},{at % 2}" for at, each in enumerate(sales)]
        lines.append(f"{label.format(region)},{sum(sales)},{size // 2}")
        total += sum(sales)
    return "\n".join([*lines, f"Total,,{total},5"])


@pytest.mark.parametrize("label", ["Subtotal,", "{} Total,", "{},Total", "Total,", "Summe {},"])
def test_subtotals_are_left_out_and_counted(write, label):
    dataset = load(write(report(label)))
    assert len(dataset.table) == 11 and sum(excluded(dataset).values()) == 4
    assert dataset.table.frame["sales"].max() == 25.5


@pytest.mark.parametrize("share", [0.02, 0.2, 0.45])
def test_a_level_called_total_is_kept(write, share):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.integers(0, 2, (100, 2)), columns=["flag", "y"])
        table["loss"] = np.where(rng.random(100) < share, "Total loss", "Partial")
        assert len(load(write(table.to_csv(index=False))).table) == 100


@pytest.mark.parametrize("character", ["\u200e", "\u200b", "\xad", "\x1f"])
def test_an_error_shows_an_invisible_character(load_columns, character):
    with pytest.raises(InputError) as raised:
        load_columns({"age": [*(str(at / 2) for at in range(30)), f"6{character}0"]})
    assert f"'6<U+{ord(character):04X}>0'" in raised.value.problem
