"""Every setting, with its default. `pilot.project.config` reads them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from pilot.schema.mcp import Definitions

AgentKey = Literal["spec_writer", "architect", "developer", "hunk_reviewer", "task_reviewer", "tester", "debugger"]
_Command = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str | None = None
    models: dict[AgentKey, str] = {}
    base_url: str | None = None
    key_variable: str | None = None
    headers: dict[str, str] = {}
    profile: Literal["full", "small"] | None = None
    window: int | None = Field(default=None, ge=2048)
    max_output_tokens: int | None = Field(default=None, ge=256)
    effort: Literal["low", "medium", "high"] | None = None
    connect_timeout: PositiveFloat = 10
    first_token_timeout: PositiveFloat = 600
    idle_timeout: PositiveFloat = 120

    max_cost: PositiveFloat = 20
    max_tokens: PositiveInt = 5_000_000
    max_calls: PositiveInt = 500

    review: Literal["hunks", "tasks", "stuck"] = "tasks"
    review_rounds: NonNegativeInt = 2
    fix_attempts: PositiveInt = 6
    backtracks: NonNegativeInt = 2
    slow_suite: PositiveFloat = 30
    full_suite: Literal["commit", "end"] = "commit"
    sweep: bool = True
    tester: bool = True
    tester_replies: int = Field(default=4, ge=2, le=40)

    install_command: _Command | None = None
    run_command: _Command | None = Field(default=None, min_length=1)
    test_command: _Command | None = Field(default=None, min_length=1)
    lint_command: _Command | None = None

    search: Literal["off", "searxng", "brave", "ddgs"] = "off"
    search_url: str | None = None
    search_after: PositiveInt = 2
    search_pages: int = Field(default=3, ge=1, le=10)

    sandbox: Literal["auto", "required", "off"] = "auto"
    network: bool = True
    command_timeout: PositiveFloat = 300
    example_timeout: PositiveFloat = 30
    browser: str | None = None
    fresh_clone: bool = True

    mcp: Definitions = {}

    @property
    def caps_all_tokens(self) -> bool:
        """Unless the user sets `max_tokens`, it covers only the models that `max_cost` cannot hold."""
        return "max_tokens" in self.model_fields_set

    @property
    def commands(self) -> dict[str, str]:
        """Those of the project's commands that are set. An empty one means that there is none."""
        named = {name: getattr(self, f"{name}_command") for name in ("install", "run", "test", "lint")}
        return {name: command for name, command in named.items() if command is not None}

    def model_for(self, agent: str) -> str | None:
        by_agent = {str(key): name for key, name in self.models.items()}
        return by_agent.get(agent.lower().replace(" ", "_")) or self.model
