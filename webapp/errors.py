"""The errors that services raise. Their text is a plain sentence, fit to show to the user."""


class Refusal(Exception):
    """A request that cannot be carried out as it stands. `code` names the cause for programs."""

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


class Conflict(Refusal):
    """Somebody else, or a job still running, got there first."""

    def __init__(self, message: str, code: str = "conflict") -> None:
        super().__init__(message, code)
