"""What docs/architecture.md says of the code."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss
from support.runs import regression_table, run_command, write_contract

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "faircmp_report"


def parsed(pattern):
    return {path: ast.parse(path.read_bytes()) for path in PACKAGE.rglob(pattern)}


def test_no_class_name_is_used_twice():
    nodes = (node for tree in parsed("*.py").values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Metric"] == 1
    assert [name for name, uses in names.items() if uses > 1] == []


def test_an_init_file_only_re_exports():
    beyond = {}
    for path, tree in parsed("__init__.py").items():
        for node in tree.body[bool(ast.get_docstring(tree)) :]:
            start = re.match(r"if \w+|def \w+|\w+", ast.unparse(node))[0]
            if start not in ("from", "__all__"):
                beyond.setdefault(path, []).append(start)
    lazy_import = ["if TYPE_CHECKING", "_HOMES", "def __getattr__"]
    assert beyond == {PACKAGE / "__init__.py": lazy_import}


def test_the_files_that_it_names_exist():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    names = re.findall(r"`([a-z_/]+\.py)`", text)
    assert names
    assert [n for n in names if not ((PACKAGE / n).exists() or (ROOT / n).exists())] == []


@pytest.fixture
def run_on(tmp_path):
    def run(table, primary):
        candidates = {name: {"column": name} for name in ("middle", "upper")}
        sections = {"candidates": candidates, "metrics": {"primary": primary}}
        return run_command(write_contract(tmp_path, table, **sections), "--jobs", 1)

    return run


TABLE = regression_table(400).eval("middle = 1000 + 300 * a - 200 * b").eval("upper = middle + 192")


@pytest.mark.parametrize(("level", "best"), [(0.9, "upper"), (0.5, "middle")])
def test_one_entry_makes_a_metric_with_a_parameter_decide(run_on, level, best):
    name = f"pinball@{level}"
    ran = run_on(TABLE, name)
    result, constant = ran.result, np.full(len(TABLE), TABLE.y.quantile(level, "lower"))

    assert (result["decision"]["primary"], result["decision"]["selected"]) == (name, best)
    for record, predicted in (
        (result["candidates"][best], TABLE[best]),
        (result["baseline"], constant),
    ):
        expected = mean_pinball_loss(TABLE.y, predicted, alpha=level)
        assert record["metrics"][name]["score"] == pytest.approx(expected)
    assert "pinball loss" in (ran.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["pinball", "pinball@2", "pinball@high"])
def test_a_missing_or_wrong_parameter_is_refused(run_on, name):
    ran = run_on(TABLE, name)
    assert ran.status == 2
    assert "metrics.primary" in ran.stderr


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(p.parent.relative_to(ROOT).parts) for p in PACKAGE.rglob("__init__.py")}
    assert found == set(listed) - {"faircmp_report.templates"}
