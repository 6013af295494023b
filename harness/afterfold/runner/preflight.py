"""Checks the user's models before a run spends anything on them."""

import random

from afterfold.compaction import create_strategy
from afterfold.errors import InputError, RunStopped
from afterfold.gateway.calls import CallFailed
from afterfold.gateway.replies import Reply
from afterfold.gateway.server import Gateway
from afterfold.runner.plan import Plan

MIN_CONTEXT_TOKENS = 12_000
"""Mem0's instructions alone are 8,400 tokens."""
SPEED_TEST_TOKENS, SPEED_TEST_MAX_S = 2000, 20

_CODE_WORD = "plover-5082"
# Each is one token in every common vocabulary.
_WORDS = ("time", "line", "work", "house", "water", "point", "group", "light", "order", "place")
_SKIP_HINT = "To run it anyway, pass --no-check."
_TOOL = {
    "name": "save_note",
    "description": "Save a note.",
    "parameters": {
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
    },
}


def check_models(plan: Plan, gateway: Gateway) -> None:
    """Send live requests that test what `plan` needs from its models.

    Raises:
        InputError: A model is unavailable or unsuitable. The message gives the remedy.
    """
    try:
        if plan.models.embedding_url:
            _check_embeddings(gateway)
        if plan.models.chat:
            _send_prompt(gateway, "Say ready.", "does not reply.")
        if plan.models.chat and plan.request.check_model:
            if any(backend.spec.is_framework for backend in plan.backends):
                _check_json(gateway)
                _check_tools(gateway)
            _check_long_prompts(gateway, _get_max_prompt_tokens(plan))
    except RunStopped as error:
        raise InputError(str(error)) from None


def _check_embeddings(gateway: Gateway) -> None:
    try:
        gateway.check_embeddings()
    except CallFailed as error:
        model, url = gateway.models.embedding, gateway.models.embedding_url
        raise InputError(f"{url} does not embed with '{model}': {error}") from None


def _check_json(gateway: Gateway) -> None:
    prompt = 'Reply with a JSON object whose key "colour" names the colour of grass.'
    fields = {"response_format": {"type": "json_object"}}
    rejected = f"rejects a request for JSON, which frameworks need. {_SKIP_HINT}"
    reply, _ = _send_prompt(gateway, prompt, rejected, **fields)
    if reply.find_fault(fields):
        problem = "returns no valid JSON, which frameworks need. Use a stronger model."
        raise _create_error(gateway, f"{problem} {_SKIP_HINT}")


def _check_tools(gateway: Gateway) -> None:
    problem = (
        "does not call tools, which frameworks need. Use a model trained for tools (and --jinja"
        f" with llama.cpp). {_SKIP_HINT}"
    )
    tools = [{"type": "function", "function": _TOOL}]
    prompt = "Call save_note with the text 'buy milk'."
    reply, _ = _send_prompt(gateway, prompt, problem, tools=tools, tool_choice="required")
    if not reply.arguments or reply.find_fault({}):
        raise _create_error(gateway, problem)


def _check_long_prompts(gateway: Gateway, token_count: int) -> None:
    problem = (
        f"does not read all of a {token_count:,}-token prompt, as this run needs. Give the server"
        f" a context of {2 ** (token_count + 3000).bit_length():,} tokens: OLLAMA_CONTEXT_LENGTH"
        f" for Ollama, -c for llama.cpp, --max-model-len for vLLM. {_SKIP_HINT}"
    )
    _, seconds = _send_prompt(gateway, _build_long_prompt(SPEED_TEST_TOKENS), problem)
    if seconds > SPEED_TEST_MAX_S:
        raise _create_error(
            gateway,
            f"reads {SPEED_TEST_TOKENS / seconds:.0f} tokens a second, so one cell would take"
            f" hours. Use a GPU or a hosted model. {_SKIP_HINT}",
        )
    reply, _ = _send_prompt(gateway, _build_long_prompt(token_count), problem)
    is_fully_counted = reply.usage is not None and reply.usage.input >= 0.9 * token_count
    if not is_fully_counted and _CODE_WORD not in reply.text:
        raise _create_error(gateway, problem)


def _send_prompt(
    gateway: Gateway, prompt: str, problem: str, **fields: object
) -> tuple[Reply, float]:
    """`problem` describes the model if it rejects the request."""
    try:
        return gateway.check_chat({"messages": [{"role": "user", "content": prompt}], **fields})
    except CallFailed as error:
        problem = "failed on the provider's side." if error.upstream_failed else problem
        raise _create_error(gateway, f"{problem} ({error})") from None


def _create_error(gateway: Gateway, problem: str) -> InputError:
    return InputError(f"'{gateway.models.chat}' at {gateway.models.chat_url} {problem}")


def _get_max_prompt_tokens(plan: Plan) -> int:
    """A summary's prompt is what compaction removes. The reader's is the whole context."""
    token_count = MIN_CONTEXT_TOKENS
    for job in plan.jobs:
        config, strategy = job.compaction, create_strategy(job.compaction.strategy)
        context, kept_tokens = strategy.get_threshold(config), 0
        if strategy.uses_pi_settings:  # masking summarises at pi's threshold, not at its own
            context = max(context, strategy.get_default_threshold(config))
            kept_tokens = config.settings.keep_recent_tokens
        reads_all = plan.request.reader or job.backend.spec.reads_whole_context
        token_count = max(token_count, context - (0 if reads_all else kept_tokens))
    return token_count


def _build_long_prompt(token_count: int) -> str:
    filler = " ".join(random.Random(token_count).choices(_WORDS, k=token_count))
    question = "What is the code word? Reply with it alone."
    return f"The code word is {_CODE_WORD}.\n\n{filler}\n\n{question}"
