"""Failures that are shown as a message. No message may hold a patient's values."""


class OncomartError(Exception):
    """A stage could not finish."""

    exit_code = 1


class InputError(OncomartError):
    """The user's file, setting or argument is at fault."""

    exit_code = 2
