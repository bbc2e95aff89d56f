"""One question to the model, through its provider's client, within a time and a size."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

import httpx2

from teamlore.enrichment.providers import Endpoint
from teamlore.extras import needs_llm_extra
from teamlore.threads import in_background

_REPLY_BYTES = 2**20
_REPLY_TOKENS = 4_096
_STARTS_TRIED = 20
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_SENT_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent", "anthropic-version")


class ModelError(Exception):
    """The message says how, and quotes nothing from the model. If `lasting`, other questions fail too."""

    def __init__(self, how: str, *, lasting: bool = False) -> None:
        super().__init__(how)
        self.lasting = lasting


def ask(
    endpoint: Endpoint, task: str, data: Mapping[str, Any], *, seconds: float, retries: int = 0
) -> dict[str, Any]:
    """The JSON object that the model answers with. Nothing in it has been checked."""
    with _http_client(endpoint) as http:
        prepare = _anthropic if endpoint.provider == "anthropic" else _openai
        options = {"base_url": endpoint.url, "http_client": http, "timeout": seconds, "max_retries": retries}
        send = prepare(endpoint, options, task, json.dumps(data, ensure_ascii=False))
        # The clients' time-outs are for each read, so a reply that trickles would never meet one.
        asking = in_background(send, "teamlore-llm")
        try:
            error = asking.exception(seconds)
        except TimeoutError:
            raise _too_slow(seconds) from None
    # The clients pass on whatever a foreign reply makes them raise.
    if error is not None:
        raise _explained(error, endpoint, seconds)
    return _object_in(asking.result())


def load_client(endpoint: Endpoint) -> Any:
    """The provider's package, or the refusal that says how to add it."""
    with needs_llm_extra():
        if endpoint.provider == "anthropic":
            import anthropic

            return anthropic
        import openai

        return openai


def _openai(endpoint: Endpoint, options: dict[str, Any], task: str, data: str) -> Callable[[], object]:
    completions = load_client(endpoint).OpenAI(api_key="unused", **options).chat.completions
    messages = [{"role": "system", "content": task}, {"role": "user", "content": data}]
    # Compatible services differ in every other field, and a model that reasons refuses several.
    extra = {"response_format": {"type": "json_object"}} if endpoint.provider == "ollama" else {}
    return lambda: (
        completions.create(model=endpoint.model, messages=messages, **extra).choices[0].message.content
    )


def _anthropic(endpoint: Endpoint, options: dict[str, Any], task: str, data: str) -> Callable[[], object]:
    messages = load_client(endpoint).Anthropic(api_key="unused", open_telemetry=False, **options).messages
    question = {"system": task, "messages": [{"role": "user", "content": data}], "max_tokens": _REPLY_TOKENS}

    def send() -> str:
        blocks = messages.create(model=endpoint.model, **question).content
        return "".join(block.text for block in blocks if block.type == "text")

    return send


def _http_client(endpoint: Endpoint) -> httpx2.Client:
    def sign(request: httpx2.Request) -> None:
        # The clients add an organisation, a project and any other headers that their own variables name,
        # whatever the address.
        for name in [name for name in request.headers if name.lower() not in _SENT_HEADERS]:
            del request.headers[name]
        if endpoint.key and endpoint.provider == "anthropic":
            request.headers["x-api-key"] = endpoint.key
        elif endpoint.key:
            request.headers["Authorization"] = f"Bearer {endpoint.key}"

    def bound(response: httpx2.Response) -> None:
        response.stream = _Bounded(cast(httpx2.SyncByteStream, response.stream))

    # A redirect would hand the text to whatever it names, and a proxy would take it off this machine.
    return httpx2.Client(
        follow_redirects=False,
        trust_env=not endpoint.is_local,
        event_hooks={"request": [sign], "response": [bound]},
    )


class _Bounded(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if (size := size + len(chunk)) > _REPLY_BYTES:
                raise ModelError("sent a reply of over a megabyte")
            yield chunk

    def close(self) -> None:
        self._stream.close()


def _explained(error: BaseException, endpoint: Endpoint, seconds: float) -> ModelError:
    """A provider's own message is left out, as it may repeat the key or the text."""
    for cause in (error, error.__cause__):
        if isinstance(cause, ModelError):
            return cause
        if isinstance(cause, httpx2.TimeoutException):
            return _too_slow(seconds)
        if isinstance(cause, httpx2.ConnectError):
            return ModelError(f"cannot be reached at {endpoint.where}", lasting=True)
        if isinstance(cause, httpx2.TransportError):
            return ModelError("broke the connection")
    match status := getattr(error, "status_code", None):
        case 401 | 403:
            return ModelError(
                f"refused the call (HTTP {status}): check {endpoint.key_variable}", lasting=True
            )
        case 404:
            return ModelError("was not found (HTTP 404): check its name and TEAMLORE_LLM_URL", lasting=True)
        case 402 | 429:
            return ModelError(f"is over its rate limit or its quota (HTTP {status})")
        case int() if 300 <= status < 400:
            return ModelError("answered with a redirect, which is never followed", lasting=True)
        case int() if status >= 400:
            return ModelError(f"answered HTTP {status}")
    return ModelError("did not answer in its provider's protocol")


def _too_slow(seconds: float) -> ModelError:
    return ModelError(f"did not answer within {seconds:g} seconds")


def _object_in(text: object) -> dict[str, Any]:
    """Models put their reasoning, a greeting or a code fence around it."""
    if isinstance(text, str):
        text = _THINKING.sub("", text)
        for start, _ in zip(re.finditer(r"\{", text), range(_STARTS_TRIED), strict=False):
            with suppress(ValueError, RecursionError):
                return dict(json.JSONDecoder().raw_decode(text, start.start())[0])
    raise unusable()


def unusable() -> ModelError:
    """The failure of a reply that is not what was asked for."""
    return ModelError("did not answer in the form that was asked for")
