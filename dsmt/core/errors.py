"""The one exception that users are meant to read."""


class DsmtError(Exception):
    """A fault in the input or the settings. The message names the cause and, if known, the cure."""
