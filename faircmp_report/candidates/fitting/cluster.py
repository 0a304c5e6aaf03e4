"""Runs fold jobs on a Dask cluster. Only development rows ever go there."""

import contextlib
import logging
import operator
import pickle
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, as_completed
from distributed.versions import VersionMismatchWarning

from faircmp_report.candidates.fitting.context import FitContext
from faircmp_report.candidates.fitting.dask_worker import DaskWorker, require_same
from faircmp_report.candidates.fitting.jobs import Job, Outcome
from faircmp_report.candidates.fitting.pool import CompletedJob, OnChange
from faircmp_report.candidates.fitting.provenance import LIBRARIES
from faircmp_report.candidates.fitting.worker_payload import WorkerPayload
from faircmp_report.predictions import Failure
from faircmp_report.utils.errors import EnvironmentFailure, FaircmpError, InputError

# Without these, a worker cannot even read what we send.
_ESSENTIAL = ("faircmp-report", "distributed", *LIBRARIES)
_MOST_SENDINGS = 3
_LACKING = ("ModuleNotFoundError:", "FileNotFoundError:")
_RESUME = "Finished fits are kept, so the same command carries on from here."


class Cluster:
    def __init__(self, context: FitContext, address: str) -> None:
        self._context, self._address = context, address
        self._patience = dask.config.get("distributed.comm.timeouts.connect")

    def run(self, jobs: list[Job], on_change: OnChange, *, alone: bool) -> Iterator[CompletedJob]:
        """Runs the jobs on the cluster.

        It connects for this call alone, so that no thread of Dask's is at work when we fork.
        """
        waiting, dask_worker = list(jobs), DaskWorker(WorkerPayload.of(self._context))
        with _quiet_dask(), self._connected() as client:
            for _ in range(_MOST_SENDINGS):  # the rows are lost only if all who hold them die
                self._require_workers(client)
                for finished in _exchange(client, dask_worker, waiting):
                    yield finished
                    on_change([])
                if not waiting:
                    return
        raise EnvironmentFailure(f"The workers at {self._address} keep disappearing.", _RESUME)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Client]:
        with self._client() as client:
            try:
                yield client
            except FaircmpError:
                raise
            except Exception as error:  # Dask has no common class for a connection that broke
                problem = f"The Dask cluster at {self._address} failed: {_described(error)}"
                raise EnvironmentFailure(problem, _RESUME) from None

    def _client(self) -> Client:
        try:
            return Client(self._address, timeout=self._patience, set_as_default=False)
        except ValueError:
            problem = f"--scheduler: '{self._address}' is not the address of a Dask scheduler."
            raise InputError(problem, "Write it as tcp://HOST:PORT.") from None
        except (OSError, RuntimeError, TypeError) as error:
            raise EnvironmentFailure(
                f"Cannot reach a Dask scheduler at {self._address}: {_described(error)}",
                "Check the address that `dask scheduler` printed, or leave out --scheduler.",
            ) from None

    def _require_workers(self, client: Client) -> None:
        if client.status != "running":
            problem = f"The connection to the Dask scheduler at {self._address} was lost."
            raise EnvironmentFailure(problem, _RESUME)
        try:
            client.wait_for_workers(1, timeout=self._patience)
        except TimeoutError:
            raise EnvironmentFailure(
                f"The Dask scheduler at {self._address} has had no workers for {self._patience}.",
                f"Start one with `dask worker {self._address}`. {_RESUME}",
            ) from None
        found: Any = client.get_versions(packages=_ESSENTIAL)
        for address, theirs in found["workers"].items():
            require_same(address, _essential(found["client"]), _essential(theirs))


def _exchange(
    client: Client, dask_worker: DaskWorker, waiting: list[Job]
) -> Iterator[CompletedJob]:
    """Sends the rows and the jobs. Takes off `waiting` all but the jobs that the cluster lost."""
    sent = client.scatter(dask_worker, broadcast=True, hash=False)
    # As bytes under a function of Python's own, so that the scheduler needs none of our code.
    futures = {
        client.submit(
            operator.call, sent, pickle.dumps(job), key=f"fit-{uuid.uuid4().hex}", priority=-place
        ): job
        for place, job in enumerate(waiting)
    }
    for future in as_completed(futures, loop=client.loop):
        job = futures.pop(future)
        if job not in waiting or (outcome := _outcome(future, job)) is None:
            continue
        waiting.remove(job)
        future.release()
        if isinstance(outcome, Failure):
            waiting[:] = [other for other in waiting if other.candidate != job.candidate]
            client.cancel([f for f, other in futures.items() if other.candidate == job.candidate])
        yield job, outcome


def _outcome(future: Future, job: Job) -> Outcome | Failure | None:
    """Returns the outcome of a job that the cluster ran.

    A fault of the cluster ends the run: in the document it would count against a candidate.
    """
    try:
        outcome: Outcome | Failure | Exception = future.result()
    except CancelledError:
        return None
    except KilledWorker:
        problem = f"Dask workers died again and again while fitting '{job.candidate}'."
        raise EnvironmentFailure(problem, f"Look at their logs and memory. {_RESUME}") from None
    if isinstance(outcome, Exception):
        raise outcome
    if isinstance(outcome, Failure) and outcome.reason.startswith(_LACKING):
        raise EnvironmentFailure(
            f"A Dask worker lacks something that '{job.candidate}' needs: "
            f"{outcome.detail or outcome.reason}",
            "Only .py files travel with the jobs. Put the rest on every worker.",
        )
    return outcome


def _essential(found: dict[str, Any]) -> dict[str, str]:
    python = ".".join(found["host"]["python"].split(".")[:2])
    return {"Python": python} | {name: found["packages"].get(name) for name in _ESSENTIAL}


def _described(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0].removesuffix(".") + "."


@contextlib.contextmanager
def _quiet_dask() -> Iterator[None]:
    """Silences Dask's tracebacks and version tables, since we report what matters in them."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            yield
    finally:
        logger.setLevel(level)
