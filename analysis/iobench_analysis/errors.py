"""The error for a problem that the user can fix, as opposed to a bug in iobench."""


class InputError(Exception):
    """Bad input or a broken set-up.

    The message says what happened, to which input, and what to do next. The command line
    prints it without a traceback and exits with status 2.
    """
