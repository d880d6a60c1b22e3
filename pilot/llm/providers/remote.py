"""The base of the adapters that speak HTTP. It imports no SDK, so that opening a model stays quick."""

from pilot.llm.adapter import Adapter, Feature, Features
from pilot.llm.messages import Request
from pilot.llm.presets import PRESETS
from pilot.llm.providers.endpoints import Endpoint


class RemoteAdapter(Adapter):
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self.endpoint = endpoint
        self.model = model
        self.name = f"{endpoint.provider}:{model}"
        self.place = endpoint.origin
        self.key_remedy = _key_remedy(endpoint)

    def lacks_for(self, request: Request) -> Features:
        return self.lacks if self.effort_for(request) else self.lacks | {Feature.EFFORT}

    def effort_for(self, request: Request) -> str | None:
        return "low" if request.overruns else self.endpoint.settings.effort


def _key_remedy(endpoint: Endpoint) -> str:
    if endpoint.key_source:
        return f"Check {endpoint.key_source}."
    withheld = " A provider's own key is never sent to another address." if PRESETS[endpoint.provider].hosted else ""
    return f"Put this endpoint's key in a variable, and name that in key_variable (PILOT_KEY_VARIABLE).{withheld}"
