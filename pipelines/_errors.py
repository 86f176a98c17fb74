"""The errors that users see."""


class PipelineError(Exception):
    """A run could not finish. The message is meant for the user as it stands."""


class InputError(PipelineError, ValueError):
    """A fault in the user's files or flags. The message names the place and the cause."""


class DataChanged(PipelineError):
    """What a run had read changed before the run was done with it."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} changed during the run. Run again once it stays the same. "
            "If a Luigi task writes the data, give that task in place of its path."
        )


class UnreadableItem(Exception):
    """One item cannot be used. It is skipped and listed, and the run goes on."""


class SkippedItemWarning(UserWarning):
    """An item was left out. The message names it and says why."""
