"""A Python function as an offering, and an offering as a Python function."""

import asyncio
import inspect
import re
import typing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model

from . import models
from ._errors import Decline
from ._files import File


@dataclass
class Job:
    """A function with a parameter of this type gets the gig and the buyer's files, and may attach its own."""

    gig: models.Gig
    files: list[File]
    attached: list[File] = field(default_factory=list)

    def attach(self, name: str, content: bytes) -> None:
        """Delivers a file with the result."""
        self.attached.append(File(name, content))


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function in a thread, so that a slow one doesn't stop the client, and awaits what an async one gives."""
    thread = ThreadPoolExecutor(1)  # The loop's own pool is small, and resolves host names too.
    call = thread.submit(function, *args, **kwargs)
    thread.shutdown(wait=False)
    value = await asyncio.wrap_future(call)
    return await value if inspect.isawaitable(value) else value


class Handler:
    """A function whose parameters are the fields of its input. A lone pydantic model is the whole input."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        signature = inspect.signature(function, eval_str=True)
        self.job_parameter: str | None = None
        fields: dict[str, Any] = {}
        for name, p in signature.parameters.items():
            if p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                raise TypeError(f"the parameter {p} can't be a field of the input: each needs a name of its own")
            if p.annotation is Job:
                self.job_parameter = name
                continue
            hint = Any if p.annotation is p.empty else p.annotation
            fields[name] = hint, ... if p.default is p.empty else p.default
        self._names = list(fields)
        only = fields[self._names[0]][0] if len(fields) == 1 else None
        self._whole = inspect.isclass(only) and issubclass(only, BaseModel)
        # Aliases let a parameter have a name that pydantic reserves, such as "json" or "model_config".
        aliased: dict[str, Any] = {
            f"field_{name}": (typing.Annotated[hint, Field(alias=name)], default)
            for name, (hint, default) in fields.items()
        }
        self.input: Any = only if self._whole else create_model("Input", **aliased)
        returns = signature.return_annotation
        self.result: TypeAdapter[Any] = TypeAdapter(Any if returns is signature.empty else returns)

    def arguments(self, input_json: str) -> dict[str, Any]:
        try:
            parsed = self.input.model_validate_json(input_json)
        except ValidationError as error:
            first = error.errors()[0]
            raise Decline(f"{'.'.join(map(str, ('input', *first['loc'])))}: {first['msg']}") from error
        return {name: parsed if self._whole else getattr(parsed, f"field_{name}") for name in self._names}

    async def run(self, arguments: dict[str, Any], job: Job) -> Any:
        value = await invoke(self.function, **arguments, **({self.job_parameter: job} if self.job_parameter else {}))
        return self.result.dump_python(self.result.validate_python(value), mode="json", by_alias=True)


class Tool[Result]:
    """An offering for an agent framework. Each call, with keywords that fit `parameters`, buys it once."""

    def __init__(self, offering: models.Offering, buy: Callable[[Any], Result]) -> None:
        self.offering, self._buy = offering, buy
        self.name = self.__name__ = re.sub(r"\W", "_", offering.name)
        self.description = self.__doc__ = offering.description
        schema = dict(offering.input_schema or {})
        # Models pass a tool an object, so any other input becomes the field "input".
        self._wrapped = schema.get("type") != "object"
        if self._wrapped:
            shared = {key: schema.pop(key) for key in ("$schema", "$defs", "definitions") if key in schema}
            schema = {"type": "object", "properties": {"input": schema}, "required": ["input"], **shared}
        self.parameters: dict[str, Any] = schema

    def __call__(self, /, **arguments: Any) -> Result:
        if self._wrapped and list(arguments) != ["input"]:
            raise TypeError(f"{self.name} takes one argument, named input")
        return self._buy(arguments["input"] if self._wrapped else arguments)
