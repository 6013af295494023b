import pytest

from afterfold.errors import InputError
from afterfold.gateway.server import Gateway
from afterfold.runner import preflight
from afterfold.runner.plan import Request, make_plan
from support import providers
from support.upstream import CHAT, Upstream, get_prompt, reply_to_harness


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


def run_preflight(upstream):
    plan = make_plan(Request(backends=["mem0"], model=CHAT, base_url=upstream.url))
    with Gateway(plan.models) as gateway:
        preflight.check_models(plan, gateway)
        return gateway.take_check_calls()


@pytest.mark.parametrize("provider", ["gpt_4", "gpt_5_6", "gpt_6_1", "anthropic"])
def test_provider_with_restrictions_passes(upstream, provider):
    providers.enforce_rules(upstream, getattr(providers, f"check_{provider}"))
    assert len(run_preflight(upstream)) == 5


def test_retired_model_is_reported_with_the_message_of_the_provider(upstream):
    error = providers.make_error("The model has been deprecated", 404)
    providers.enforce_rules(upstream, lambda *_: error)
    with pytest.raises(InputError, match=r"has been deprecated.*Check the model name"):
        run_preflight(upstream)


@pytest.mark.parametrize(
    ("prompt", "expected"), [("colour of grass", "no valid JSON"), ("save_note", "--jinja")]
)
def test_model_that_replies_in_prose_is_rejected(upstream, monkeypatch, prompt, expected):
    def reply_in_prose(request):
        return "Sure!" if prompt in get_prompt(request) else reply_to_harness(request)

    monkeypatch.setattr("support.upstream.reply_to_harness", reply_in_prose)
    with pytest.raises(InputError, match=expected):
        run_preflight(upstream)


def test_server_that_silently_truncates_prompts_is_rejected(upstream):
    def truncate_prompt(handler):
        message = handler.request_json["messages"][0]
        message["content"] = message["content"][-4096 * 4 :]

    upstream.intercept = truncate_prompt
    with pytest.raises(InputError, match="32,768 tokens: OLLAMA_CONTEXT_LENGTH"):
        run_preflight(upstream)


def test_slow_model_is_rejected(upstream, monkeypatch):
    monkeypatch.setattr(preflight, "SPEED_TEST_MAX_S", 0)
    with pytest.raises(InputError, match="tokens a second"):
        run_preflight(upstream)
