"""Parties in this process. A Ray actor is one of these too, for the parties that it hosts."""

from collections.abc import Mapping
from typing import Any

from agents.messages import Connect, Party, Reply, Request
from cis.errors import InputError


class Inline:
    def __init__(self, parties: Mapping[str, Party]) -> None:
        self._parties = parties

    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        return {name: self._parties[name].answer(request) for name, request in requests.items()}

    def connect(self, actors: Mapping[str, Any]) -> None:
        """Let the parties post straight to the actor of any other party."""
        self.ask(dict.fromkeys(self._parties, Connect(lambda name, request: actors[name].ask.remote({name: request}))))

    def try_asking(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply] | InputError:
        """Bad input comes back as a value, so that Ray does not dress it in a traceback."""
        try:
            return self.ask(requests)
        except InputError as error:
            return error
