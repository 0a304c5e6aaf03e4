"""How the stages tell someone what they are doing."""


class Progress:
    """Says nothing. The command line overrides it."""

    def say(self, message: str) -> None:
        """A step of the run, or the work ahead."""

    def warn(self, message: str) -> None:
        """Something that the user should act on."""

    def begin(self, stage: str, jobs: int) -> None:
        """A stage of `jobs` jobs starts."""

    def update(self, done: int, running: list[str]) -> None:
        """`done` jobs have ended, and these candidates are at work."""

    def end(self) -> None:
        """The stage is over."""
