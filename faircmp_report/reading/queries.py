"""The rows of a SQL query, which is run once and changes nothing."""

import pickle
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pandas as pd

from faircmp_report.contract import LoadedContract
from faircmp_report.contract.environment import expanded, masked
from faircmp_report.contract.secrets import WITHHELD
from faircmp_report.reading.frames import frame_of
from faircmp_report.reading.grid import ReadRequest
from faircmp_report.utils.errors import EnvironmentFailure, InputError, require

_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_ONE_SELECT = re.compile(r"[\s(]*(select|with)\b[^;]*[;\s]*", re.IGNORECASE)
_ROWS_AT_ONCE, _BYTES_AT_ONCE, _BYTES_IN_MEMORY = 2_000, 20_000_000, 500_000_000
_URL_HINT = (
    "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for an @ in the password."
)


def run_query(source: LoadedContract, key: str, query: str, request: ReadRequest) -> pd.DataFrame:
    if not _ONE_SELECT.fullmatch(_NOT_CODE.sub(" ", query)):
        raise source.error(key, "must be one SELECT statement.", "It may begin with WITH.")
    sql = require("sqlalchemy", "sql", "data.query")
    url = _url(sql, source)
    with _connect(sql, source, url) as connection:  # closing it rolls back
        try:
            connection.execution_options(
                stream_results=True, no_parameters=True, postgresql_readonly=True
            )
            with connection.exec_driver_sql(query) as result:
                return frame_of(list(result.keys()), _within_limits(result, request))
        except sql.exc.SQLAlchemyError as error:
            problem = f"the database refused it: {_reason(error, [url.password])}"
            hint = "Try the query in the database's own client."
            if "not a database" in problem:
                hint = "With `query`, `path` is a SQLite file. Reach any other through `data.url`."
            raise source.error(key, problem, hint) from None


def _url(sql: Any, source: LoadedContract) -> Any:
    if source.contract.data.url is None:
        return _read_only_file(sql, source, "data.path", source.data_paths[0])
    try:
        url = sql.make_url(str(expanded(source.contract.data.url)))
    except (sql.exc.ArgumentError, ValueError):
        raise source.error("data.url", "is not a database URL.", _URL_HINT) from None
    if "@" in (url.host or ""):
        raise source.error("data.url", "holds more than one @.", _URL_HINT)
    if url.get_backend_name() == "sqlite":
        return _read_only_file(sql, source, "data.url", source.path(url.database or ""))
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _read_only_file(sql: Any, source: LoadedContract, key: str, path: Path) -> Any:
    if not path.is_file():
        hint = "Paths are relative to the contract's folder."
        raise source.error(key, f"there is no database file '{path.name}'.", hint)
    file = f"file:{quote(path.resolve().as_posix())}"
    return sql.URL.create("sqlite", database=file, query={"mode": "ro", "uri": "true"})


def _connect(sql: Any, source: LoadedContract, url: Any) -> Any:
    try:
        return sql.create_engine(url, poolclass=sql.NullPool).connect()
    except sql.exc.NoSuchModuleError:
        problem = f"SQLAlchemy knows no database called '{url.drivername}'."
        raise source.error("data.url", problem, "Correct it, or install its dialect.") from None
    except ImportError as error:
        problem = f"data.url needs the driver {error.name or url.drivername}, which did not load."
        # For postgresql://, SQLAlchemy 2.0 asks for the first of these, and 2.1 for the second.
        packages = {"psycopg2": "psycopg2-binary", "psycopg": '"psycopg[binary]"'}
        package = packages.get(error.name or "")
        hint = f"Install it: pip install {package}" if package else "Install it."
        raise EnvironmentFailure(problem, hint) from None
    except (sql.exc.SQLAlchemyError, ValueError, TypeError) as error:
        options = [part for values in url.normalized_query.values() for part in values]
        reason = _reason(error, [url.password, url.username, *options])
        hint = "Check data.url, and that the database is running."
        raise EnvironmentFailure(f"The database cannot be reached: {reason}", hint) from None


def _reason(error: Exception, secrets: list[str | None]) -> str:
    text = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        for spelling in {secret, unquote(secret), quote(secret, safe="")}:
            text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", WITHHELD, text)
    return masked(text)


def _within_limits(result: Any, request: ReadRequest) -> list[tuple[Any, ...]]:
    """Fetches the rows. They wait in a nameless file, so that too many never fill the memory."""
    rows = size = batches = 0
    at_once = 1
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as spool:
        while fetched := result.fetchmany(at_once):
            batch = [
                tuple(bytes(c) if type(c) is memoryview else c for c in row) for row in fetched
            ]
            added = sum(len(c) if isinstance(c, str | bytes) else 8 for row in batch for c in row)
            rows, size, batches = rows + len(batch), size + added, batches + 1
            request.check_size(rows, len(batch[0]), is_partial=True)
            request.check_bytes(size)
            pickle.dump(batch, spool)
            at_once = max(
                1, min(2 * rows, _ROWS_AT_ONCE, _BYTES_AT_ONCE * len(batch) // (added + 1))
            )
        if not rows:
            hint = "Try it in the database's own client."
            raise InputError(f"{request.file}: gave no rows.", hint)
        spool.seek(0)
        return [row for _ in range(batches) for row in pickle.load(spool)]
