"""A language model as an agent, through any server that speaks OpenAI's chat API."""

import asyncio
import concurrent.futures
import functools
import json
import math
import os
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from durak_env.batch.batched import BatchedAgent, Outage
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.game import Game
from durak_env.game.prompt import PROMPT_VERSION, question
from durak_env.game.view import View
from durak_env.notation.moves import Move
from durak_env.notation.rules import Rules
from durak_env.util.checks import whole_number
from durak_env.util.files import check_writable, user_path
from durak_env.util.seeds import stream

_COUNTS = ("answers", "unusable_answers", "refused_prompts", "unanswered_turns")
_TOKENS = ("prompt_tokens", "completion_tokens")
# Values of `finish_reason`. Any other, such as "content_filter", is a refusal.
_FINISHED = ("stop", "stop_sequence", "end_turn", "eos", "eos_token")
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
_REFUSING_STATUSES = (400, 403, 413, 422)


class _Refusal(Outage):
    """The server will not answer one request. It is an outage only if it answers none."""


class Chat(BatchedAgent):
    """Asks a model for each move, at `OPENAI_BASE_URL` and with `OPENAI_API_KEY`.

    Args:
        model: its name at the server.
        parallel: the most requests at one time.
        tries: how often it is asked for one move. After that a random legal move is played.
        retries: how often a request is repeated after a rate limit or a failure of the server.
        timeout: the most seconds for one whole answer, with those repeats.
        transcripts: a JSON Lines file, to which each turn's conversation is added.
        temperature: sent to the server if given, as are `max_tokens`, `max_completion_tokens`
            and `reasoning_effort`.
    """

    slow = True
    checksum = f"prompt-v{PROMPT_VERSION}, read strictly"  # the reading decides its play too

    def __init__(
        self,
        model: str,
        parallel: int = 8,
        tries: int = 3,
        retries: int = 10,
        timeout: float = 600,
        transcripts: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        reasoning_effort: str | None = None,
    ) -> None:
        super().__init__()
        if not model:
            raise ValueError("name a model, as in chat:MODEL")
        if type(timeout) not in (int, float) or not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        self.name, self.at_once = f"chat:{model}", whole_number("parallel", parallel, 1, 1000)
        self._tries, self._timeout = whole_number("tries", tries, 1), timeout
        request = {
            "model": model,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "max_completion_tokens": max_completion_tokens,
            "reasoning_effort": reasoning_effort,
        }
        self._request: Any = {name: value for name, value in request.items() if value is not None}
        self._transcripts = None if transcripts is None else user_path(str(transcripts)).absolute()
        if self._transcripts:
            check_writable(self._transcripts)

        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        # Copies share the client, and the limit on requests.
        self._client = _client(self._key, whole_number("retries", retries, 0))
        self._slots = asyncio.Semaphore(self.at_once)
        self._create = self._client.chat.completions.create  # its slow import is no answer's time
        _event_loop(os.getpid())  # before several threads could each start one

    def answers(self, views: Views) -> Iterator[tuple[int, Move | None, Counter[str]]]:
        """As each turn ends: its row, the model's move if it gave one, and the turn's counts.

        After an outage no turn begins, but those under way are yielded before it is raised.
        """
        outages: list[Outage] = []

        async def turn(row: int, view: View) -> tuple[int, Move | None, Counter[str]] | None:
            async with self._slots:
                try:
                    return None if outages else (row, *await self._converse(view))
                except Outage as outage:
                    outages.append(outage)
                    return None

        loop = _event_loop(os.getpid())
        turns = [asyncio.run_coroutine_threadsafe(turn(*each), loop) for each in enumerate(views)]
        try:
            for ended in concurrent.futures.as_completed(turns):
                if answer := ended.result():
                    yield answer
        finally:
            for each in reversed(turns):  # or a slot that comes free would begin another
                each.cancel()
        if outages:
            raise outages[0]

    def _choose(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        for row, move, counts in self.answers(views):
            self.counts.update(counts)
            if move is None:
                legal, (key, draws) = views[row].legal_moves(), self._draws(views)
                move = legal[stream(key, draws[row]) % len(legal)]
                if views.turns is not None:
                    self.fallbacks.add(int(views.turns[row]))
            actions[row] = views[row].rules.action_id(move)
        return actions

    async def _converse(self, view: View) -> tuple[Move | None, Counter[str]]:
        counts = Counter(dict.fromkeys(_COUNTS + _TOKENS, 0))
        if len(legal := view.legal_moves()) == 1:
            return legal[0], counts
        messages, transcript, move = [_message("user", view.prompt())], [], None
        for tries_left in reversed(range(self._tries)):
            transcript.append(messages[-1])
            try:
                answer, finished = await self._ask(messages, counts)
                counts["answers"] += 1
                transcript.append(_message("assistant", self._without_key(answer)))
                if not finished:  # its last move may be one that it was about to reject
                    raise ValueError("it was cut off at the limit of tokens; be brief")
                move = view.read_move(answer)
                break
            except ValueError as reason:
                counts["unusable_answers"] += 1
                said = transcript[-1] if finished else _message("assistant", "(cut off)")
                again = f"That answer cannot be used: {reason}.\n{question(view, view.seat)}"
                messages += said, _message("user", again)
            except _Refusal as refusal:
                counts["refused_prompts"] += 1
                transcript.append(_message("server", str(refusal)))
                del messages[1:]  # earlier answers may have filled the context
                if not tries_left:  # if another prompt is refused too, the set-up is at fault
                    await self._ask([_message("user", _opening_prompt(view.rules))], counts)
        counts["unanswered_turns"] += move is None
        self._save({"messages": transcript, "move": move, **counts})
        return move, counts

    async def _ask(self, messages: list[Any], counts: Counter[str]) -> tuple[str, bool]:
        """The answer, and whether it was finished. The client waits and retries by itself."""
        import openai

        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._create(messages=messages, **self._request)
            if fault := getattr(reply, "error", None):  # a relay's, after it has sent status 200
                raise Outage(self._report("failed", fault))
            counts.update({name: int(getattr(reply.usage, name, None) or 0) for name in _TOKENS})
            ending = str(reply.choices[0].finish_reason).lower()
            if ending not in _FINISHED + _OUT_OF_TOKENS:
                kind = Outage if ending in _BROKEN_OFF else _Refusal
                raise kind(self._report("broke off an answer with the finish_reason", ending))
            answer = reply.choices[0].message.content or ""
            if not isinstance(answer, str):  # parts, of which some may be reasoning
                answer = "".join(part["text"] for part in answer if part["type"] == "text")
            return answer, ending in _FINISHED
        except TimeoutError:
            raise Outage(self._report(f"gave no answer within timeout={self._timeout}")) from None
        except openai.APIStatusError as error:
            status, words = error.status_code, error.response.text
            kind = _Refusal if status in _REFUSING_STATUSES else Outage
            if status in (401, 403):  # not in its own words, which may quote a part of the key
                raise kind(self._report(f"refused OPENAI_API_KEY (status {status})")) from None
            raise kind(self._report(f"answered with status {status}", words)) from None
        except openai.OpenAIError as error:
            raise Outage(self._report("failed", error)) from None
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            advice = "check the address and the key"
            raise Outage(self._report(f"gave no chat completion; {advice}")) from None

    def _report(self, what: str, words: object = "") -> str:
        """The server's own `words` are quoted, which disarms any escape codes in them."""
        address = self._client.base_url.netloc.decode()  # without any password in the URL
        quoted = f": {self._without_key(str(words))[:500]!r}" if words else ""
        return f"{self.name}: the server at {address} {what}{quoted}"

    def _without_key(self, text: str) -> str:
        """A key of a letter or two is a placeholder, and would match inside every word."""
        return text.replace(self._key, "[key]") if len(self._key) > 3 else text

    def _save(self, turn: dict[str, Any]) -> None:
        if self._transcripts:
            try:
                with self._transcripts.open("a") as file:
                    file.write(json.dumps({"model": self._request["model"]} | turn) + "\n")
            except OSError as error:  # a full disk is not the model's loss either
                raise Outage(f"{self._transcripts}: {error.strerror}") from None


def _message(role: str, text: str) -> dict[str, str]:
    """Servers refuse an empty message, and half of a surrogate pair cannot be sent."""
    text = text.encode(errors="replace").decode()
    return {"role": role, "content": text if text.strip() else "(nothing)"}


def _opening_prompt(rules: Rules) -> str:
    game = Game(rules, seed=0)
    return game.view(game.to_move or 0).prompt()


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """Where all requests of a process run. Unlike blocking ones, they can be cancelled.

    Its thread does not survive a fork, so each `process` id gets its own.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _client(key: str, retries: int) -> Any:
    try:
        import openai
    except ModuleNotFoundError:
        raise ValueError("a chat agent needs OpenAI's client: install the extra `chat`") from None
    if not key and not os.environ.get("OPENAI_BASE_URL"):
        raise ValueError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none")
    return openai.AsyncOpenAI(api_key=key or "none", timeout=None, max_retries=retries)
