"""The errors that users see."""


class PipelineError(Exception):
    """A run could not finish. The message is meant for the user as it stands."""


class InputError(PipelineError, ValueError):
    """A fault in the user's files or flags. The message names the place and the cause."""


class UnreadableItem(Exception):
    """One item cannot be used. It is skipped and listed, and the run goes on."""


class SkippedItemWarning(UserWarning):
    """An item was left out. The message names it and says why."""
