"""The one exception that users are meant to read."""


class DsmtError(Exception):
    """An error in the input or the settings. The message gives the cause and, if known, the fix."""
