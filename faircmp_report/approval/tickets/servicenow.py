"""ServiceNow records: the PDF as an attachment, the summary as a work note."""

import os
import re
from functools import cached_property

from faircmp_report.approval.tickets.post import Post, Ticket
from faircmp_report.approval.tickets.service import (
    Credentials,
    Service,
    base_url,
    basic,
    bearer,
    oauth,
    once,
    setting,
)
from faircmp_report.utils.errors import EnvironmentFailure, InputError

_TABLES = {
    "CHG": "change_request",
    "CTASK": "change_task",
    "INC": "incident",
    "PRB": "problem",
    "REQ": "sc_request",
    "RITM": "sc_req_item",
    "SCTASK": "sc_task",
}
_RIGHTS = "the rights to read the record, to read and write its work notes, and to attach files"


def _credentials(url: str) -> Credentials:
    if _is_set("SERVICENOW_TOKEN"):
        return bearer("SERVICENOW_TOKEN", "an OAuth access token")
    if not _is_set("SERVICENOW_CLIENT_ID") and _is_set("SERVICENOW_USER"):
        return basic("SERVICENOW_USER", "SERVICENOW_PASSWORD", "the account's password")
    variables = "SERVICENOW_CLIENT_ID and SERVICENOW_CLIENT_SECRET"
    grant = {
        "grant_type": "client_credentials",
        "client_id": setting(
            "SERVICENOW_CLIENT_ID", "an OAuth client's ID, or set SERVICENOW_USER"
        ),
        "client_secret": setting("SERVICENOW_CLIENT_SECRET", "the OAuth client's secret"),
    }
    if _is_set("SERVICENOW_USER"):
        variables = f"SERVICENOW_USER, SERVICENOW_PASSWORD, {variables}"
        grant |= {
            "grant_type": "password",
            "username": setting("SERVICENOW_USER", "the account's name"),
            "password": setting("SERVICENOW_PASSWORD", "the account's password"),
        }
    return oauth("ServiceNow", f"{url}/oauth_token.do", variables, grant)


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


class ServiceNow(Ticket):
    form = "servicenow:CHG0001234 (or TABLE/NUMBER)"
    # Letters and digits only: the number becomes part of a query.
    pattern = re.compile(r"(?:(\w+)/)?(([A-Za-z]+)\d+)", re.ASCII)
    takes_files = True

    def __init__(self, match: re.Match[str]) -> None:
        self._number = match[2].upper()
        self._table = match[1] or _TABLES.get(match[3].upper())
        if not self._table:
            problem = f"The number {self._number} does not say which ServiceNow table holds it."
            raise InputError(problem, f"Name the table, as in servicenow:u_models/{self._number}.")

    @cached_property
    def _service(self) -> Service:
        url = base_url("SERVICENOW_URL", "https://example.service-now.com")
        return Service("ServiceNow", f"{url}/api/now", _credentials(url), {}, _RIGHTS)

    def comment(self, post: Post) -> str:
        # A note is plain text, except for HTML after [code] and a mention after @[.
        literal = re.sub(r"(?i)\[(?=/?code)|@(?=\[)", r"\g<0> ", post.text)
        link = [f"Document: {post.link}"] if post.link else []
        attached = f"Attached: {post.file_name}"
        return "\n".join([post.heading, "", literal, "", attached, *link, *post.identity])

    def deliver(self, post: Post) -> bool:
        uploaded = once(lambda: self._has_file(post), lambda: self._upload(post))
        noted = once(lambda: self.mentions(post.checksum), lambda: self._add_note(post))
        return uploaded or noted

    @cached_property
    def _id(self) -> str:
        # A query that ServiceNow cannot apply is dropped, and other records come back.
        found = self._service.get(
            f"/table/{self._table}",
            sysparm_query=f"number={self._number}",
            sysparm_fields="sys_id,number",
            sysparm_limit=2,
        )["result"]
        if [record.get("number", "").upper() for record in found] != [self._number]:
            problem = f"ServiceNow has no single record {self._number} in {self._table}."
            raise InputError(problem, "Check the number, and that the account may read it.")
        return found[0]["sys_id"]

    def _has_file(self, post: Post) -> bool:
        wanted = {"table_sys_id": self._id, "file_name": post.file_name}
        query = "^".join(f"{key}={value}" for key, value in wanted.items())
        found = self._service.get("/attachment", sysparm_query=query)["result"]
        return any(wanted.items() <= file.items() for file in found)

    def _upload(self, post: Post) -> None:
        place = {"table_name": self._table, "table_sys_id": self._id, "file_name": post.file_name}
        headers = {"Content-Type": "application/pdf"}
        self._service.write(
            "POST", "/attachment/file", params=place, data=post.pdf, headers=headers
        )

    def mentions(self, text: str) -> bool:
        # A journal's entries are only in its display value.
        record = self._service.get(
            f"/table/{self._table}/{self._id}",
            sysparm_fields="work_notes",
            sysparm_display_value="true",
        )["result"]
        if "work_notes" not in record:
            raise self._no_right("shows no work notes")
        return text in record["work_notes"]

    def _add_note(self, post: Post) -> None:
        note = {"work_notes": self.comment(post)}
        self._service.write("PATCH", f"/table/{self._table}/{self._id}", json=note)
        if not self.mentions(
            post.checksum
        ):  # a field that may not be written is ignored in silence
            raise self._no_right("did not keep the work note")

    def _no_right(self, what: str) -> EnvironmentFailure:
        problem = f"ServiceNow {what} on {self._number}."
        return EnvironmentFailure(problem, f"The account needs {_RIGHTS}.")
