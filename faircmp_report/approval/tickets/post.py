"""What is sent to a ticket, and what every ticket system does with it."""

import re
from dataclasses import dataclass
from typing import ClassVar, Protocol


@dataclass(frozen=True)
class Post:
    heading: str
    markdown: str
    text: str
    """The summary again, in which the user's words have yet to be made literal."""
    fingerprint: str
    checksum: str
    """SHA-256 of the file. A comment that holds it shows that this post was made."""
    file_name: str
    pdf: bytes | None
    link: str | None = None
    allow_public: bool = False

    @property
    def identity(self) -> list[str]:
        file = "the PDF" if self.pdf else "result.json"
        return [f"Fingerprint: {self.fingerprint}", f"SHA-256 of {file}: {self.checksum}"]


class Ticket(Protocol):
    form: ClassVar[str]
    pattern: ClassVar[re.Pattern[str]]
    takes_files: ClassVar[bool]

    def __init__(self, match: re.Match[str]) -> None: ...

    def comment(self, post: Post) -> str:
        """The text in the system's own markup."""

    def mentions(self, text: str) -> bool:
        """Whether any comment holds the text."""

    def deliver(self, post: Post) -> bool:
        """Sends the post. Returns False if the ticket already had all of it."""


def as_markdown(post: Post, *more: str) -> str:
    link = [f"Document: <{post.link}>"] if post.link else []
    return "\n\n".join([f"**{post.heading}**", post.markdown, *more, *link, *post.identity])
