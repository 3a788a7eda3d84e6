"""Errors whose message is meant for the user: it names the cause and the way out."""


class InputError(ValueError):
    """An input cannot be used, and the job stops."""


class UnusableImage(InputError):
    """One source's image cannot be used. The job goes on, and lists the source with this reason."""
