"""GitHub issues and pull requests. The API takes no PDF, so they get the summary and a link."""

import re
from functools import cached_property

from faircmp_report.approval.tickets.post import Post, Ticket, as_markdown
from faircmp_report.approval.tickets.service import Service, base_url, bearer, once


class GitHub(Ticket):
    form = "github:owner/repo#7"
    pattern = re.compile(r"(\w[\w-]*/(?!\.+#)[\w.-]+)#(\d+)", re.ASCII)
    takes_files = False

    def __init__(self, match: re.Match[str]) -> None:
        self._comments = f"/repos/{match[1]}/issues/{match[2]}/comments"

    @cached_property
    def _service(self) -> Service:
        url = base_url("GITHUB_API_URL", "https://api.github.com")
        rights = "a token that may write issues or pull requests"
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        return Service("GitHub", url, bearer("GITHUB_TOKEN", rights), headers, rights)

    def comment(self, post: Post) -> str:
        return as_markdown(post)

    def deliver(self, post: Post) -> bool:
        return once(lambda: self.mentions(post.checksum), lambda: self._add_comment(post))

    def mentions(self, text: str) -> bool:
        return any(text in found["body"] for found in self._service.pages(self._comments))

    def _add_comment(self, post: Post) -> None:
        self._service.write("POST", self._comments, json={"body": self.comment(post)})
