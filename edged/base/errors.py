"""The one error that is the user's to fix."""


class InputError(Exception):
    """Bad input. The message names the file, the line and the cause; the command line exits with status 2."""
