"""The errors that are a user's to fix."""

from pydantic import BaseModel, ValidationError


class UserError(Exception):
    """A bad file, argument or request. The message is one sentence that names it."""


class FetchError(UserError):
    """A pretrained model is neither on this machine nor within reach."""


class ChoiceNeededError(UserError):
    """A label file can be read in several ways. `choices` describes each value of `option`."""

    def __init__(self, reason: str, option: str, choices: dict[str, str]) -> None:
        ways = " or ".join(f"--{option.replace('_', '-')} {value}" for value in choices)
        super().__init__(f"{reason}; import it with {ways}.")
        self.reason, self.option, self.choices = reason, option, choices


def checked[Model: BaseModel](
    model: type[Model], values: object, failure: str = "That is not possible"
) -> Model:
    """`values` as a `model`, or a UserError that starts with `failure` and names the problem."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(f"{failure} ({first_problem(error)}).") from error


def first_problem(error: ValidationError) -> str:
    """Where the first invalid value is and what is wrong with it, as a clause."""
    problem = error.errors()[0]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.') or 'top level'}: {message[0].lower()}{message[1:]}"
