"""The ledger is found from another folder, and missed when it is lost."""

import shutil

import pytest
from support.runs import QUICK, binary_table, faircmp, run_command, write_contract

pytestmark = pytest.mark.usefixtures("without_documents")
FIRST, SECOND = ({"design": QUICK, "candidates": [name]} for name in ("logistic", "ridge"))


@pytest.fixture(scope="module")
def opened_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opened")
    (folder / ".git").mkdir()  # the search for a ledger ends here
    assert run(write_contract(folder, binary_table(600), **FIRST)).result["test"]["openings"] == 1
    return folder


@pytest.fixture
def project(opened_once, tmp_path):
    return shutil.copytree(opened_once, tmp_path / "project")


def run(contract, *options, **where):
    return run_command(contract, "--jobs", 1, *options, **where)


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize(
    "lost",
    [
        ["faircmp-ledger", "faircmp-frozen"],
        ["faircmp-ledger", "out"],
        [f"faircmp-ledger/*-{kind}.json" for kind in ("opening", "result", "terms")],
    ],
    ids=["known from the result", "known from the model", "shortened"],
)
def test_a_lost_opening_stops_a_run_and_is_counted_on_reopening(project, lost):
    remove(project, *lost)
    contract, before = write_contract(project, **SECOND), sorted(project.glob("faircmp-ledger/*"))
    refused = run(contract, "--draft")
    assert (refused.status, "--reopen" in refused.stderr) == (2, True)
    assert sorted(project.glob("faircmp-ledger/*")) == before
    for options in (["--reopen", "The disk failed."], []):
        test = run(contract, *options).result["test"]
        assert (test["status"], test["openings"]) == ("opened", 2)


def test_the_nightly_history_shows_a_lost_opening(project, tmp_path):
    night = ["nightly", project / "contract.yaml", "--history", tmp_path / "nights", "--jobs", 1]
    assert faircmp(*night).exit_code == 0
    remove(project, "faircmp-ledger", "faircmp-frozen", "out")
    refused = faircmp(*night)
    assert (refused.exit_code, "nights" in refused.stderr) == (2, True)
    shutil.copytree(next(tmp_path.glob("nights/runs/*")), project / "out")
    assert run(project / "contract.yaml", "--reopen", "Lost.").result["test"]["openings"] == 2


def test_another_table_goes_on_beside_those_traces(project):
    remove(project, "faircmp-ledger")
    other = binary_table(seed=1).rename(columns={"a": "d", "b": "e", "c": "f"})
    assert faircmp("check", write_contract(project, other, **SECOND)).exit_code == 0


@pytest.mark.parametrize(
    ("ledger_in", "contract_in", "path"),
    [(".", "two", "../table.csv"), ("one", "two", "../table.csv"), ("one", ".", "table.csv")],
)
def test_a_contract_elsewhere_finds_the_ledger(project, ledger_in, contract_in, path):
    for name in ("one", "two"):
        (project / name).mkdir()
    for name in ("faircmp-ledger", "faircmp-frozen"):
        (project / name).rename(project / ledger_in / name)
    contract = write_contract(project / contract_in, data={"path": path}, **SECOND)
    assert run(contract).result["test"]["closed_because"] == "changed"
    assert run(contract, "--reopen", "Another family.").result["test"]["openings"] == 2
    assert len(list(project.rglob("faircmp-ledger"))) == 1
    assert len(list((project / ledger_in).glob("faircmp-frozen/*.pkl"))) == 2


def test_another_table_in_a_subfolder_keeps_its_own_ledger(project):
    (project / "sub").mkdir()
    contract = write_contract(project / "sub", binary_table(seed=1), **FIRST)
    assert faircmp("splits", contract, "-o", project / "plan.csv").exit_code == 0
    assert (project / "sub" / "faircmp-ledger").is_dir()
