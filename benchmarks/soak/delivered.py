"""The model that a run hands over, against what the run says of it."""

import contextlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.soak.product import Run, command
from benchmarks.soak.recalculation import coded, sides


def predict_repeats_the_test_predictions(run: Run) -> Iterator[str]:
    """It gets the test rows shuffled, with no target, and by paths relative to another folder."""
    model, case = run.result["model"], run.case
    if not model or not (test := sides(run).get("test")):
        return
    order = np.random.default_rng(case.seed).permutation(len(test.places))
    rows = case.table.iloc[test.places[order]].drop(columns="y")
    (elsewhere := run.folder.parent / "elsewhere").mkdir(exist_ok=True)
    with contextlib.chdir(elsewhere):
        rows[rows.columns[::-1]].to_csv("new.csv", index=False)
        status, said = command("predict", f"../{run.folder.name}", "new.csv", "-o", "scored.csv")
    if status:
        yield said.strip()
        return
    scored, tested = pd.read_csv(elsewhere / "scored.csv"), test.seeds(model["name"])[0]
    if list(scored["id"]) != list(rows["id"]):
        yield "the ids are not those of the rows"
    found = {
        "predictions": (coded(case, scored["prediction"]), tested.decided),
        "scores": (scored.filter(regex="^(probability|score)").squeeze(axis=1), tested.scores),
    }
    for what, (served, expected) in found.items():
        if expected is not None and not np.allclose(served, expected[order], 1e-6, 1e-9):
            yield f"the {what} of {model['name']} are not those that were tested"
