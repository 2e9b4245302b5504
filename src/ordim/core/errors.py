"""What ordim raises and warns."""


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the fix."""


class FitError(InputError):
    """A method found no usable solution for these data."""


class Cancelled(Exception):
    """The job was stopped by its `cancel` event."""


class OrdimWarning(UserWarning):
    """Something that a reader of the results should know. Its argument is the `Note`, as in ``notes_``."""
