"""From a label file's bytes to checked values."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from polarnext.errors import UserError

Side = Annotated[int, Field(ge=0, lt=2**31)]


class Entry(BaseModel):
    """An object in a JSON file. What we have no use for is kept in `fields`."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, coerce_numbers_to_str=True)

    @property
    def fields(self) -> dict[str, Any]:
        return self.model_extra or {}


def text_of(content: bytes, name: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not text in UTF-8 or UTF-16.") from None


def parse_json(content: bytes, name: str) -> Any:
    try:
        return from_json(text_of(content, name))
    except ValueError as error:
        raise UserError(f"{name} is not valid JSON ({error}).") from error
