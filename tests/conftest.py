import pytest
from serving import Server

import coordinator
from agents import Text


@pytest.fixture
def resolve():
    """Resolve sources given as text: dagitty if it has an arrow or a brace, else statements."""

    def run(*texts, **options):
        sources = [
            Text(f"s{number}.{'dagitty' if '>' in text or '{' in text else 'ci'}", text)
            for number, text in enumerate(texts, 1)
        ]
        return coordinator.resolve(sources, **options).to_dict()

    return run


@pytest.fixture(scope="module")
def ray_runtime():
    with coordinator.embedded_ray():
        yield "ray"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running.when_ready()
