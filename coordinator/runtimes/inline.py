"""Parties in this process. A Ray actor is one of these too, for the parties that it hosts."""

from collections.abc import Mapping

from agents.messages import Party, Reply, Request
from cis.errors import InputError


class Inline:
    def __init__(self, parties: Mapping[str, Party]) -> None:
        self._parties = parties

    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        return {name: self._parties[name].answer(request) for name, request in requests.items()}

    def try_asking(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply] | InputError:
        """Bad input comes back as a value, so that Ray does not dress it in a traceback."""
        try:
            return self.ask(requests)
        except InputError as error:
            return error
