class InputError(Exception):
    """A problem that the user can mend. Its message is shown as it stands, with no traceback."""
