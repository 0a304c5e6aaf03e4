"""Small comparisons, and the commands that take them to approval."""

import io
import json

import numpy as np
import pandas as pd
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject
from support import runs
from support.keys import PASSPHRASE

OWNER, VALIDATOR = "Model owner", "Dept. validator"


def faircmp(*args, status=0, env=None, input=None):
    result = runs.faircmp(*args, env=env, input=input)
    assert result.exit_code == status, result.output
    return result


def sign(pdf, role, identity, *more, status=0):
    env = {"FAIRCMP_PASSPHRASE": PASSPHRASE}
    return faircmp(
        "sign", pdf, "--role", role, "--key", identity.p12, *more, status=status, env=env
    )


def scored_rows(rows=400, skills=(2.0, 0.7), start=0):
    """Two finished models. A skill of d gives a ROC AUC near Φ(d / √2): 0.92 and 0.69."""
    rng = np.random.default_rng(start)
    truth = np.arange(rows) % 2
    table = pd.DataFrame({"id": [f"row-{n}" for n in range(start, start + rows)], "y": truth})
    for column, skill in zip(("p", "q"), skills, strict=True):
        table[column] = 1 / (1 + np.exp(skill * (0.5 - truth) + rng.normal(size=rows)))
    return table.round(6)


def write_contract(folder, **keys):
    contract = {
        "title": "Churn",
        "data": {"path": "rows.csv", "target": "y", "id": "id"},
        "metrics": {"primary": "roc_auc", "secondary": ["recall"]},
        "candidates": {"sharp": {"column": "p"}, "blunt": {"column": "q"}},
        "signoff": [OWNER, VALIDATOR],
        **keys,
    }
    (folder / "contract.yaml").write_text(json.dumps(contract, indent=1))
    return folder / "contract.yaml"


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


def edit_pdf(path, change, incremental=True):
    writer = PdfWriter(path, incremental=True) if incremental else PdfWriter(clone_from=path)
    change(writer)
    output = io.BytesIO()
    writer.write(output)
    path.write_bytes(output.getvalue())


def white_out_page_two(writer):
    page, stream = writer.pages[1], DecodedStreamObject()
    stream.set_data(page.get_contents().get_data() + b"\n1 g 50 50 200 200 re f")
    page.replace_contents(stream)
