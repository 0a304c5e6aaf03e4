"""How the stages tell someone what they are doing."""


class Progress:
    """Receives the progress of a run, and shows nothing. The command line overrides it."""

    def say(self, message: str) -> None:
        """Reports a step of the run, or the work ahead."""

    def warn(self, message: str) -> None:
        """Reports something that the user should act on."""

    def begin(self, stage: str, jobs: int) -> None:
        """Reports that a stage of `jobs` jobs starts."""

    def update(self, done: int, running: list[str]) -> None:
        """Reports that `done` jobs have ended, and which candidates are at work."""

    def end(self) -> None:
        """Reports that the stage is over."""
