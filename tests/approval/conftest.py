import shutil
from types import SimpleNamespace

import pytest
from support import keys
from support.approval import OWNER, VALIDATOR, faircmp, scored_rows, sign, write_contract

from faircmp_report.approval.tickets import service
from faircmp_report.storage import output

UNRULY = {"/close\r\n/merge @all": "p", "{noformat}[~ceo] ```[code]<b>@[1:ceo]": "q"}


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    bank = keys.authority(folder)
    ana, ben = (keys.Identity(folder, name, bank) for name in ("Ana Ångström", "Бен 100% 李"))
    return SimpleNamespace(folder=folder, bank=bank, ana=ana, ben=ben)


def _run(folder, *options, **keys):
    scored_rows().to_csv(folder / "rows.csv", index=False)
    faircmp("run", write_contract(folder, **keys), "-o", folder / "report", *options)
    return folder / "report"


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A run that is ready for sign-off. Tests that change it take `report`."""
    return _run(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="session")
def draft(tmp_path_factory):
    """Its names try every system's markup."""
    return _run(
        tmp_path_factory.mktemp("draft"),
        "--draft",
        title="/approve @everyone",
        design={"test": 0.2},
        candidates={name: {"column": column} for name, column in UNRULY.items()},
    )


@pytest.fixture(scope="session")
def approved(original, people, tmp_path_factory):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("approved") / "report")
    sign(folder / "report.pdf", OWNER, people.ana)
    sign(folder / "report.pdf", VALIDATOR, people.ben, "--condition", "Review drift (monthly).")
    return folder


@pytest.fixture
def report(original, tmp_path):
    return shutil.copytree(original, tmp_path / "report")


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that would have been waited between attempts."""
    taken = []
    monkeypatch.setattr(service, "time", SimpleNamespace(sleep=taken.append, time=lambda: 1000.0))
    monkeypatch.setattr("urllib3.util.retry.time", service.time)
    return taken


@pytest.fixture
def without_pdf(monkeypatch):
    monkeypatch.setattr(output, "usable_formats", lambda *_: ("html",))


@pytest.fixture(autouse=True)
def _no_real_settings(monkeypatch):
    names = (
        "JIRA_URL", "JIRA_EMAIL", "JIRA_TOKEN", "GITLAB_URL", "GITLAB_TOKEN", "GITHUB_API_URL",
        "GITHUB_TOKEN", "SERVICENOW_URL", "SERVICENOW_USER", "SERVICENOW_PASSWORD",
        "SERVICENOW_TOKEN", "SERVICENOW_CLIENT_ID", "SERVICENOW_CLIENT_SECRET",
        "FAIRCMP_PASSPHRASE", "FAIRCMP_TIMESTAMP_URL",
    )  # fmt: skip
    for name in names:
        monkeypatch.delenv(name, raising=False)
