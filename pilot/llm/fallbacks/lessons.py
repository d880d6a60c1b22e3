"""What an endpoint has turned out to lack, and how far each finding reaches."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from pilot.llm.adapter import Feature, Features
from pilot.llm.messages import Request
from pilot.llm.tokens import schema_text

SCHEMA_FEATURES = frozenset({Feature.SCHEMA, Feature.STRICT_TOOLS, Feature.TOOLS})


class Blame(NamedTuple):
    """A feature to do without: in this call only, whenever the same schemas are sent, or from now on."""

    feature: Feature
    reach: Literal["call", "schema", "endpoint"] = "endpoint"


class Lessons:
    def __init__(self) -> None:
        self.lacking: Features = frozenset()
        self._refused: frozenset[tuple[Feature, str]] = frozenset()

    def lacking_for(self, request: Request) -> Features:
        return self.lacking | {each for each in SCHEMA_FEATURES if (each, _schemas(each, request)) in self._refused}

    def learn(self, blames: Iterable[Blame], request: Request) -> list[str]:
        """Keep the fallbacks that led to a reply. Return, in words, those that are new."""
        news = []
        for feature, reach in blames:
            if reach == "call" or feature in self.lacking_for(request):
                continue
            if reach == "endpoint":
                self.lacking |= {feature}
                news.append(feature.value)
                continue
            self._refused |= {(feature, _schemas(feature, request))}
            if feature == Feature.SCHEMA and request.decision:
                news.append(f"the schema {request.decision.name}")
            else:
                news.append(f"{feature.value} for one list of tools")
        return news


def _schemas(feature: Feature, request: Request) -> str:
    return schema_text(filter(None, [request.decision]) if feature == Feature.SCHEMA else request.tools)
