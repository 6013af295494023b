"""The errors of scenario generation."""


class ScenarioError(ValueError):
    """A scenario or its workspace is invalid or unavailable. The message is one line."""


class FieldError(Exception):
    """A problem with one field of a definition, raised by code that does not know the file."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field, self.problem = field, problem
