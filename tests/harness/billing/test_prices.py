from datetime import date

import genai_prices
import pytest

from afterfold.billing import prices
from afterfold.billing.prices import DEFAULT_MODEL, find_prices, require_prices
from afterfold.billing.tokens import Tokens
from afterfold.errors import InputError


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "claude-sonnet-4-5-20250929", "gpt-4o"])
@pytest.mark.parametrize("scale", [1, 100])
def test_dollars_equal_those_of_genai_prices(model, scale):
    tokens = Tokens(100, 2000, 300, 40) * scale
    usage = genai_prices.Usage(
        input_tokens=int(tokens.prompt),
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        output_tokens=tokens.output,
    )
    expected = float(genai_prices.calc_price(usage, model).total_price)
    assert find_prices(model, tokens.prompt).compute_dollars(tokens) == pytest.approx(expected)


def test_the_date_selects_the_price():
    old, new = (find_prices("claude-opus-4-6", 300_000, date(2026, m, 1)) for m in (2, 4))
    assert old.input == 2 * new.input


def test_a_provider_prefix_is_accepted():
    assert find_prices("openai/gpt-4o").output == find_prices("gpt-4o").output


@pytest.mark.parametrize("model", ["no-such-model", "", "/", "../x", "<synthetic>", "\udc80"])
def test_an_unknown_price_is_none(model):
    assert find_prices(model) is None
    with pytest.raises(InputError, match="No price is known"):
        require_prices(model)


def test_the_disk_cache_is_used_and_repaired(tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERFOLD_CACHE", str(tmp_path))
    load_table = prices._load_table.__wrapped__
    expected = load_table("gpt-4o")
    (path,) = (tmp_path / "prices").iterdir()
    path.write_text("[")
    assert load_table("gpt-4o") == expected
    monkeypatch.setattr(prices, "_build_table", None)
    assert load_table("gpt-4o") == expected
