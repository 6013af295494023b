"""The request restrictions of real providers, for `Upstream.intercept`.

Each function returns the HTTP status and body of the provider's error, or None if the provider
accepts the request. Error messages follow the providers' wording, because the gateway parses it.
"""


def enforce_rules(upstream, check):
    """Make `upstream` reject what `check` rejects. Returns the list of rejected requests."""
    rejected = []

    def reject_if_invalid(handler):
        if error := check(handler.path, handler.request_json):
            rejected.append(handler.request_json)
            handler.send_json(error[1], error[0])
        return bool(error)

    upstream.intercept = reject_if_invalid
    return rejected


def make_error(message, status=400, code=None):
    return status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}


def check_openai_embeddings(request):
    # The scripted model counts four characters as one token.
    if any(len(text) > 4 * 8192 for text in request["input"]):
        return make_error("Invalid 'input[0]': maximum input length is 8192 tokens.")
    return None


def check_gpt_5_6(path, request, efforts=("none", "low", "medium", "high", "xhigh")):
    if path.endswith("embeddings"):
        return check_openai_embeddings(request)
    is_chat = path.endswith("completions")
    effort = request.get("reasoning_effort") if is_chat else request["reasoning"]["effort"]
    if effort and effort not in efforts:
        return make_error(
            f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model."
            f" Supported values are: {', '.join(map(repr, efforts))}."
        )
    if "max_tokens" in request:
        return make_error(
            "Unsupported parameter: 'max_tokens' is not supported with this model."
            " Use 'max_completion_tokens' instead."
        )
    for name in ["stop"] if effort == "none" else ["stop", "temperature", "top_p"]:
        if name in request:
            return make_error(f"Unsupported parameter: '{name}' is not supported with this model.")
    if is_chat and request.get("tools") and effort != "none":
        return make_error(
            "Function tools with reasoning_effort are not supported for gpt-5.6-luna in"
            " /v1/chat/completions. To use function tools, use /v1/responses or set"
            " reasoning_effort to 'none'."
        )
    return None


def check_gpt_6_1(path, request):
    return check_gpt_5_6(path, request, efforts=("low", "medium", "high", "xhigh"))


def check_gpt_4(path, request):
    if "reasoning_effort" in request:
        return make_error("Unrecognized request argument supplied: reasoning_effort")
    return None


def check_azure(path, request):
    if not path.startswith("/openai/v1/"):
        return make_error("Resource not found", 404)
    return check_gpt_5_6(path, request)


def check_anthropic(path, request):
    response_format = request.get("response_format", {})
    if response_format.get("type", "json_schema") != "json_schema":
        return make_error("response_format.type: Input should be 'json_schema'")
    if response_format and "strict" not in response_format["json_schema"]:
        return make_error("response_format.json_schema.strict: Field required")
    if "temperature" in request:
        return make_error("`temperature` is deprecated for this model.")
    return None


def check_gemini(path, request):
    lines = [
        f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
        for name in ("frequency_penalty", "seed")
        if name in request
    ]
    return (400, [{"error": {"code": 400, "message": "\n".join(lines)}}]) if lines else None


def check_ollama(path, request):
    if request.get("reasoning_effort", "none") != "none":
        return make_error('"llama3.2" does not support thinking')
    return None


def check_vllm(path, request):
    if (limit := request.get("max_tokens", 0)) > 12_000:
        message = (
            f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum"
            " context length is 16384 tokens and your request has 4384 input tokens."
        )
        return 400, {"object": "error", "message": message, "code": 400}
    return None
