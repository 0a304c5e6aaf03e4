"""The best single configuration of each grid, as a leaderboard reports it, beside the nested score.

Run it in this folder: python winners_curse.py
"""

from pathlib import Path

from ruamel.yaml import YAML
from sklearn.model_selection import ParameterGrid

from faircmp_report import compare

contract = YAML(typ="safe").load(Path("contract.yaml"))
nested = compare(contract).table()["accuracy"]

# Every configuration as a candidate of its own: the top score has then chosen itself.
singles = {
    f"{name} {place}": {key: spec[key] for key in spec if key != "search"} | {"params": params}
    for name, spec in contract["candidates"].items()
    for place, params in enumerate(ParameterGrid(spec["search"]))
}
untuned = contract["design"] | {"budget": 1}
flat = compare(contract | {"candidates": singles, "design": untuned}).table()["accuracy"]

print(f"{'family':10}{'best of grid':>14}{'nested':>9}")
for name, best in flat.groupby(lambda single: single.split()[0], sort=False).max().items():
    print(f"{name:10}{best:14.3f}{nested[name]:9.3f}")
