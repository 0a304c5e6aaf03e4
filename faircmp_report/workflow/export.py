"""Writes the split plan for models that are trained elsewhere."""

from pathlib import Path

from faircmp_report.contract import Source
from faircmp_report.errors import InputError
from faircmp_report.files import write_whole
from faircmp_report.workflow.setup import set_up
from faircmp_report.workflow.summaries import exported_plan

_FORMULA = r"\s*(?:[=@]|[+-](?![\d.]*$))"


def export_plan(source: Source, path: Path) -> int:
    """Returns the number of lines. The ledger records the split, so that `run` keeps to it."""
    data = source.contract.data
    if path.resolve() in (source.path(data.path).resolve(), source.path(source.name).resolve()):
        raise InputError(f"{path} is an input of this comparison.", "Choose another name with -o.")
    setup = set_up(source, plan_only=True)
    lines, key = exported_plan(setup.row_list, setup.plan), setup.source.contract.data.id
    as_parquet = path.suffix.lower() == ".parquet"
    if key and not as_parquet and lines[key].str.match(_FORMULA).any():
        # Escaping them would break the join when the predictions come back.
        problem = "some ids start with =, +, - or @, which a spreadsheet would run as a formula."
        raise source.error("data.id", problem, "Export to a .parquet file instead.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(
        path, lines.to_parquet(index=False) if as_parquet else lines.to_csv(index=False).encode()
    )
    return len(lines)
