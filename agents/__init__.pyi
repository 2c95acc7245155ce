from .agent import Agent as Agent
from .sources.origins import Text as Text
