"""The one exception that the command line reports as a line rather than a traceback."""


class ReplicateError(ValueError):
    """Something that the user can put right. The message names the cause and, if known, the fix."""
