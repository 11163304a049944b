"""The errors that are a user's to fix."""

from pydantic import ValidationError


class UserError(Exception):
    """A bad file, argument or request. The message is one sentence that names it."""


def first_problem(error: ValidationError) -> str:
    """Where the first invalid value is and what is wrong with it, as a clause."""
    problem = error.errors()[0]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.') or 'top level'}: {message[0].lower()}{message[1:]}"
