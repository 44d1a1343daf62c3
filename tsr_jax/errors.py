"""The error that a user can put right."""


class TsrError(Exception):
    """A problem with the input or the machine. The message gives the file, cause and remedy."""

    exit_code = 1
