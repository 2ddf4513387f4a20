"""What the page sends in its requests."""

from typing import Any, ClassVar, Self

from fastapi import Request
from pydantic import BaseModel, ValidationError

from durak_agents.table import limits
from durak_env.util.files import decode, plain_quotes


async def text_of(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.BODY_BYTES:
            raise ValueError(f"an upload is limited to {limits.BODY_BYTES >> 10} KiB")
    return decode(body)


class Body(BaseModel):
    """Not a route's parameter: FastAPI would read any size, and only if it is labelled as JSON."""

    expected: ClassVar[str]

    @classmethod
    async def read(cls, request: Request) -> Self:
        try:
            return cls.model_validate_json(plain_quotes(await text_of(request)))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"]])
            raise ValueError(f"{cls.expected} ({cause})") from None


class NewRoom(Body):
    expected = "a room needs rules, seats and your name"

    rules: Any  # a preset or options, which `read_rules` checks
    seats: list[str | None]  # None for the default bot
    name: str
    durak_defends: bool = False


class Guest(Body):
    expected = "this should be a JSON object with your name or token"

    name: Any = ""
    token: Any = ""
    seat: int | None = None


class Claim(Body):
    expected = "this should be a JSON object with the number of your seat"

    seat: int
