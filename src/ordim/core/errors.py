"""What ordim raises and warns."""


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the fix."""


class FitError(InputError):
    """A method found no usable solution for these data."""


class OrdimWarning(UserWarning):
    """Something that a reader of the results should know. The same text is kept in ``notes_``."""
