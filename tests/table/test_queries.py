import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import psycopg
import pytest
from support.tables import cells, noisy_table

from faircmp_report import compare
from faircmp_report.approval.nightly.inputs import inputs_digest
from faircmp_report.contract import load_contract
from faircmp_report.reading.reads import Reads
from faircmp_report.table.loading import load_dataset
from faircmp_report.utils import limits
from faircmp_report.utils.errors import EnvironmentFailure, InputError

PASSWORD = "tr0ub4dor-horse"
ALL = "select * from loans order by id"


def source_of(query=ALL, sections=None, **data):
    data = ({} if "url" in data else {"path": "my #1.db"}) | data
    contract = {"data": {"query": query, "target": "y", "id": "id", **data}}
    return load_contract(contract | (sections or {}))


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("my #1.db", isolation_level=None)) as connection:
        connection.execute("pragma synchronous = off")
        noisy_table(120).to_sql("loans", connection, index_label="id")
        yield connection


def test_queries_give_the_data_the_test_rows_and_the_recent_rows(database):
    query = "-- it's; fine\nselect * from loans where id < 100 and y not like '%:x;' order by id;"
    later = "select id, a / 1 as a, b, y from loans where id >= 100"
    dataset = load_dataset(source_of(query, {"design": {"test": later}}, recent=later))
    assert list(dataset.table.frame["a"]) == list(noisy_table(120)["a"])
    assert dataset.supplied_test_rows == len(dataset.recent.frame) == 20


@pytest.mark.parametrize(
    "query",
    [
        "delete from loans",
        "select 1; delete from loans",
        "with t as (select 1) delete from loans returning *",
        "select * from nowhere",
        "select * from loans where id < 0",
    ],
)
def test_a_query_that_writes_or_gives_nothing_is_refused(database, query):
    with pytest.raises(InputError):
        load_dataset(source_of(query))
    assert database.execute("select count(*) from loans").fetchone() == (120,)


def test_a_missing_database_is_not_created(database):
    with pytest.raises(InputError, match="no database file"):
        load_dataset(source_of(url="sqlite:///other.db"))
    assert not Path("other.db").exists()


def test_an_endless_query_stops_at_the_limit(database, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3000)
    endless = "with recursive t(y) as (select 1 union all select y + 1 from t) select y from t"
    with pytest.raises(InputError, match="limit"):
        load_dataset(source_of(endless))


def test_a_night_sees_the_rows_behind_the_query_and_nothing_else(database):
    source, reads = source_of(), Reads()
    before = inputs_digest(source, reads)
    database.execute("create table other (x)")
    assert inputs_digest(source_of()) == before
    database.execute("insert into loans values (500, 1, 1, 'no')")
    assert inputs_digest(source_of()) != before
    assert len(load_dataset(source, reads=reads).table) == 120  # the rows that its digest describes
    assert len(load_dataset(source).table) == 121  # the contract itself remembers nothing


@pytest.mark.parametrize(
    "data",
    [
        {"url": f"me:{PASSWORD}@127.0.0.1/db"},
        {"url": f"postgresql://me:{PASSWORD}/db"},
        {"url": f"postgresql://me:p@{PASSWORD}@127.0.0.1/db"},
        {"url": f"nosuch://me:{PASSWORD}@127.0.0.1/db"},
        {"url": [f"postgresql://me:{PASSWORD}@127.0.0.1/db"]},
        {"url": f"postgresql://me:{PASSWORD}@127.0.0.1/db", "path": "t.db"},
    ],
)
def test_a_wrong_url_is_never_quoted(data):
    with pytest.raises(InputError) as raised:
        load_dataset(source_of(**data))
    assert PASSWORD not in str(raised.value)


@pytest.fixture(scope="module")
def postgres():
    found = glob.glob("/usr/lib/postgresql/*/bin/initdb")  # noqa: PTH207
    if not (initdb := max(found, default=None) or shutil.which("initdb")):
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as home, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(home, "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=home, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-N", "-U", "analyst", "-A", "password", "--pwfile=password", "-E", "UTF8")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            url = f"postgresql://analyst:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection, connection.cursor() as cursor:
                cursor.execute("create table loans (id int, a numeric, b float8, y text)")
                cursor.execute("create sequence counter")
                rows = noisy_table(120).itertuples()
                cursor.executemany("insert into loans values (%s, %s, %s, %s)", list(rows))
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_postgres_keeps_its_types_and_cannot_be_written(postgres):
    query = """select id, a, y, id % 2 = 0 as even, nullif(id, 0)::bigint + 9007199254740992 as u,
        timestamptz '2026-01-01 02:00+02' + id * interval '1 day' as t from loans order by id"""
    frame = load_dataset(source_of(query, url=postgres, unit="u")).table.frame
    assert list(frame["a"]) == pytest.approx(list(noisy_table(120)["a"]))
    assert frame["t"][1] == pd.Timestamp("2026-01-02")
    assert cells(frame["u"])[:2] == [None, "9007199254740993"]
    assert list(frame["even"][:2]) == ["True", "False"]
    with pytest.raises(InputError, match="read-only"):
        load_dataset(source_of("select *, nextval('counter') from loans", url=postgres))


def test_a_refused_login_names_no_credential(postgres):
    with pytest.raises(EnvironmentFailure, match="authentication") as raised:
        load_dataset(source_of(url=postgres.replace(PASSWORD, "wrong-word")))
    assert "wrong-word" not in str(raised.value) and "analyst" not in str(raised.value)


@pytest.mark.parametrize("is_typed", [True, False])
def test_a_run_records_the_query_and_no_credential(postgres, is_typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAREHOUSE_URL", postgres)
    data = {"url": postgres if is_typed else "${WAREHOUSE_URL}", "query": ALL, "target": "y"}
    candidates = {"rule": {"column": "b"}}
    contract = {"data": data, "candidates": candidates, "design": {"test": 0.3}}
    result = compare(contract, draft=False, jobs=1)
    result.save("report", "html")
    assert result.contract.data.query == data["query"]
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert len(written) > 3 and not any(PASSWORD.encode() in content for content in written)
