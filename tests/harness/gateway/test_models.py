import pytest

from afterfold.errors import InputError
from afterfold.gateway.models import OPENAI_URL, choose_models


def test_chat_key_is_not_sent_to_another_embedding_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    models = choose_models("gpt-6-luna", None, "embedder", "http://localhost:9/v1")
    assert models.get_api_key(OPENAI_URL) == "sk-secret"
    assert models.get_api_key(models.embedding_url) is None


def test_reasoning_effort_is_validated_and_defaults_to_none():
    assert choose_models("gpt-6-luna", None, None, None).reasoning_effort == "none"
    with pytest.raises(InputError, match="Did you mean 'high'"):
        choose_models("gpt-6-luna", None, None, None, "hihg")
    with pytest.raises(InputError, match="needs --model"):
        choose_models(None, None, None, None, "high")


def test_azure_deployment_url_is_rejected_with_the_v1_url():
    url = "https://team.openai.azure.com/openai/deployments/luna?api-version=2024-10-21"
    with pytest.raises(InputError, match=r"https://team\.openai\.azure\.com/openai/v1"):
        choose_models("luna", url, None, None)
