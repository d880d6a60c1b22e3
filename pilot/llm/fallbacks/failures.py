"""Reads a failed attempt: what went wrong, and whether waiting, asking for less or nothing will mend it."""

import re

from pilot.llm.adapter import Adapter, Failure, Feature, Features
from pilot.llm.errors import KeyRejected, ModelError
from pilot.llm.fallbacks.lessons import SCHEMA_FEATURES, Blame
from pilot.llm.messages import Request

_NO_MONEY = re.compile(
    r"insufficient.(quota|balance|credits|funds)|spend.limit|credit balance|billing_(error|hard|not)|usage limits"
)
_AFFORDABLE = re.compile(r"can only afford (\d+)")
_LEAST_WORTH_AFFORDING = 4096
_POLICY = re.compile(r"[a-z]_policy\b|policy.?violation|usage polic|content_filter|prohibited_content|was flagged")
_MALFORMED = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|malformed_function_call|unexpected_tool_call"
    r"|error parsing tool call|failed to parse tool call"
)
_LASTING_IN_MID_STREAM = re.compile(r"invalid_|image_|_mismatch")
_OVERFLOW = re.compile(
    r"context.(length|size|window|limit)|prompt is too long|input is too long|too many (input )?tokens"
    r"|input token count|request.too.large|reduce the length|sequence length is greater"
)
_LIMIT = re.compile(
    r"(?:\blimit:?|context (?:length|size|window)(?: is| of)?(?: only)?|tokens >|\d \+ \d+ >"
    r"|tokens allowed|greater than) \(?(\d[\d,]{3,})"
)
_ASKED_OF_ALLOWANCE = re.compile(r"limit:? (\d+).*requested:? ~?(\d+)")
_INPUT_ALLOWANCE = re.compile(r"(\d[\d,]*) (?:input )?tokens per minute")
_OUTPUT_LIMIT = re.compile(r"max_(?:completion_|output_|new_)?tokens|maxoutputtokens")
_TOO_LARGE = re.compile(r"too large|at most|less than|range|maximum|exceed|\d > \d|<=")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|not_found_error.* model:|model.* (not found|not exist)|(unknown|invalid|no such|valid) model"
)
_BAD_KEY = re.compile(r"authentication_error|api.key.*(not valid|invalid)|(invalid|incorrect|valid).api.key")

# In order: the first feature that the request used and the error names takes the blame.
_SIGNS = {
    Feature.MAX_TOKENS: "max_completion_tokens",
    Feature.STREAM_USAGE: "stream_options|include_usage",
    Feature.TEMPERATURE: "temperature",
    Feature.FORCED_TOOL: "tool.choice",
    Feature.CACHE_HINTS: "cache_control|prompt_cache",
    Feature.EARLIER_REASONING: r"signature|encrypted.content|thinking.? block|reasoning_(content|details)|item .?rs_",
    Feature.IMAGES: "image|vision|multimodal",
    Feature.SYSTEM_ROLE: "system (role|message|prompt)|developer instruction|role.*system",
    Feature.STRICT_TOOLS: "strict|schema for function|input_schema|too complex|grammar",
    Feature.SCHEMA: r"response.format|schema|grammar|structured.output|(text|output_config)\.format",
    Feature.JSON_MODE: r"response.format|json.object|json mode|text\.format",
    Feature.TOOLS: r"\btool|function.call|roles must alternate|jinja",
    Feature.EFFORT: "effort|reasoning|thinking",
}
_USUAL_SUSPECTS = (Feature.FORCED_TOOL, Feature.SCHEMA, Feature.JSON_MODE, Feature.STRICT_TOOLS, Feature.TOOLS)
_LACKED_OUTRIGHT = re.compile(r"not support|unsupported|unavailable|not (available|enabled)|requires --")
_ABOUT_ONE_SCHEMA = re.compile(r"invalid.schema|too (large|complex|many|deep)|keyword|propert|recurs|\bpattern")
# llama-server answers 500 when a schema or a chat template is at fault.
_TEMPLATE_FAULT = re.compile("grammar|schema|jinja|template|roles must alternate|not support")


def lasting_error(failure: Failure, name: str, adapter: Adapter, asked_output: int) -> ModelError | None:
    """The error to stop with, where no other request would fare better."""
    words, status = _words(failure), failure.status
    if _affordable_output(failure, asked_output):
        return None
    if _POLICY.search(words):
        remedy = "Reword the request, or change --model, then resume."
        return ModelError(f"{adapter.place} refused the request under its usage policy ({failure}). {remedy}")
    # Gemini words every limit alike, and names a short wait even for a daily one. Only the quota's id tells them apart.
    if status == 429 and "perday" in words:
        return ModelError(f"The daily quota for {name} is used up ({failure}). Resume tomorrow, or change --model.")
    is_brief = failure.retry_after is not None or "perminute" in words
    over_quota = "exceeded your current quota" in words and not is_brief
    if status == 402 or over_quota or _NO_MONEY.search(words):
        return ModelError(f"The quota for {name} is used up ({failure}). Add credit or change --model, then resume.")
    if status == 401 or _BAD_KEY.search(words):
        # Not in the endpoint's words, which often quote part of the key.
        return KeyRejected(f"{adapter.place} did not accept the key for {name}. {adapter.key_remedy}")
    if status in (400, 403, 404, None) and _UNKNOWN_MODEL.search(words):
        return ModelError(f"{adapter.place} does not know the model {name} ({failure}). {adapter.model_remedy}")
    if status == 403:
        return KeyRejected(f"{adapter.place} denied access to {name} ({failure}). {adapter.key_remedy}")
    return None


def final_error(failure: Failure, name: str, adapter: Adapter) -> ModelError:
    """The error to stop with once retries and fallbacks are spent."""
    place, status = adapter.place, failure.status or 0
    if failure.kind == "unreachable":
        return ModelError(f"Cannot reach {place} ({failure}). Start the server, or check the network and --base-url.")
    if failure.kind == "silent":
        return ModelError(f"{name} sent no first token in time. Raise first_token_timeout, or use a faster model.")
    if status == 429:
        wait = f"in {failure.retry_after:.0f} s" if failure.retry_after else "later"
        return ModelError(f"{name} is rate limited ({failure}). Resume {wait}, or change --model.")
    if is_passing(failure):
        return ModelError(f"{place} keeps failing ({failure}). Resume later, or change --model.")
    if status in (404, 405, 406) or 300 <= status < 400:
        return ModelError(f"{place} does not serve {name} there ({failure}). Check --base-url and the model's name.")
    return ModelError(f"{place} rejected the request for {name} ({failure}). Run `pilot doctor`, or change --model.")


def is_passing(failure: Failure) -> bool:
    if failure.status is None:
        return not _LASTING_IN_MID_STREAM.search(failure.code)
    return failure.status in (408, 409, 425, 429, 498, 499) or (failure.status >= 500 and failure.status != 501)


def is_malformed(failure: Failure) -> bool:
    """Whether the endpoint could not read what its own model wrote, which says nothing against the request."""
    return bool(_MALFORMED.search(_words(failure)))


def is_overflow(failure: Failure, prompt_tokens: int) -> bool:
    """Whether the request alone is more than the window or a whole minute's allowance, so that no wait helps."""
    words = _words(failure)
    if failure.status != 429:
        return failure.status == 413 or bool(_OVERFLOW.search(words))
    if asked := _ASKED_OF_ALLOWANCE.search(words):
        return int(asked[2]) > int(asked[1])
    if allowance := _INPUT_ALLOWANCE.search(words):
        return prompt_tokens > int(allowance[1].replace(",", ""))
    return bool(re.search("request.too.large", words))


def stated_limit(failure: Failure) -> int | None:
    """The window or the per-minute allowance that an overflow names."""
    found = _LIMIT.search(_words(failure)) or _INPUT_ALLOWANCE.search(_words(failure))
    return failure.window or (int(found[1].replace(",", "")) if found else None)


def lower_output_limit(failure: Failure, asked: int) -> int | None:
    """The limit to try next, if the complaint is that the model cannot write so many tokens."""
    if affordable := _affordable_output(failure, asked):
        return affordable
    words = failure.message.lower()
    if is_passing(failure) or not (_OUTPUT_LIMIT.search(words) and _TOO_LARGE.search(words)):
        return None
    named = [int(number) for number in re.findall(r"(?<![\w-])\d+", words) if 256 <= int(number) < asked]
    return max(named, default=asked // 2 if asked >= 2048 else None)


def blame(failure: Failure, sent: Request, used: Features) -> Blame | None:
    """The part of the request to do without."""
    feature = _named_culprit(failure, used) or _likely_culprit(failure, sent, used)
    if feature is None:
        return None
    if feature == Feature.EARLIER_REASONING:
        return Blame(feature, "call")
    words = _words(failure)
    is_lacked = _LACKED_OUTRIGHT.search(words) and not _ABOUT_ONE_SCHEMA.search(words)
    return Blame(feature, "schema" if feature in SCHEMA_FEATURES and not is_lacked else "endpoint")


def _named_culprit(failure: Failure, used: Features) -> Feature | None:
    words = _words(failure)
    if is_passing(failure) and not (failure.status == 500 and _TEMPLATE_FAULT.search(words)):
        return None
    return next((feature for feature, sign in _SIGNS.items() if feature in used and re.search(sign, words)), None)


def _likely_culprit(failure: Failure, sent: Request, used: Features) -> Feature | None:
    """Many servers reject a request without saying which part."""
    if failure.status not in (400, 422, 501):
        return None
    # After an overrun, the effort is what is new in a request that was accepted before.
    suspects = (Feature.EFFORT, *_USUAL_SUSPECTS) if sent.overruns else _USUAL_SUSPECTS
    return next((feature for feature in suspects if feature in used), None)


def _affordable_output(failure: Failure, asked: int) -> int | None:
    """OpenRouter wants credit for the longest reply, and says what it would accept."""
    found = _AFFORDABLE.search(failure.message)
    return int(found[1]) if found and _LEAST_WORTH_AFFORDING <= int(found[1]) < asked else None


def _words(failure: Failure) -> str:
    return f"{failure.code} {failure.message}".lower()
