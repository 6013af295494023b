"""The bill of recorded sessions. Claude Opus 4.5 costs $5 a million input tokens, $0.50 for cache
reads, $6.25 for writes ($10 for one hour) and $25 for output."""

import json

import pytest
from click.testing import CliRunner
from msgspec.structs import astuple
from pytest import approx
from rich.cells import cell_len

import afterfold
from afterfold.cli import app
from afterfold.ledger import format_timestamp
from support import transcripts as t

MODEL = "claude-opus-4-5"
START_MS = 1_772_355_600_000  # 2026-03-01T09:00Z
PROMPT = t.build_claude_user("Go")


def build_usage(reads=0, writes=0, output=0, **fields):
    counts = {"cache_read_input_tokens": reads, "cache_creation_input_tokens": writes}
    return counts | {"input_tokens": 0, "output_tokens": output} | fields


def build_reply(reply_id, *counts, minute=0, model=MODEL, block=None, **usage):
    timestamp = format_timestamp(START_MS + minute * 60_000)
    record = t.build_claude_reply(reply_id, block or t.build_text_block("Yes"), timestamp=timestamp)
    record["message"] |= {"model": model, "usage": build_usage(*counts, **usage)}
    return record


def write_session(path, records):
    return t.write_records(path, t.link_records([PROMPT, *records]))


def audit_records(tmp_path, records):
    (record,) = afterfold.audit(write_session(tmp_path / "s.jsonl", records)).records
    return record


def sum_usage(path):
    usages = [astuple(record.usage) for record in afterfold.audit(path).records]
    return tuple(map(sum, zip(*usages, strict=True)))


def test_each_kind_of_token_has_its_own_price(tmp_path):
    long_ttl = {"ephemeral_1h_input_tokens": 1000}
    reply = build_reply("a", 20_000, 3000, 400, input_tokens=100, cache_creation=long_ttl)
    record = audit_records(tmp_path, [reply])
    assert astuple(record.usage) == (100, 20_000, 3000, 400)
    assert record.dollars == approx((500 + 10_000 + 12_500 + 10_000 + 10_000) / 1e6)
    assert record.reread_dollars == record.expired_cache_dollars == 0


def test_streamed_records_count_once_and_rewound_replies_count(tmp_path):
    records = [build_reply("a", 0, 100, 1), build_reply("a", 0, 100, 30), PROMPT]
    records += [build_reply("b", 100, 5, 7), PROMPT | {"parentUuid": "u2"}]
    record = audit_records(tmp_path, records)
    assert record.skipped.abandoned_entries == 2
    assert astuple(record.usage) == (0, 100, 105, 37)


def test_fork_and_subagent_count_once(tmp_path):
    early, final = build_reply("sub", 0, 50, 1), build_reply("sub", 0, 50, 9)
    shared = [build_reply("a", 0, 100, 10), {"type": "progress", "data": {"message": early}}]
    parent = write_session(tmp_path / "parent.jsonl", [*shared, early | {"isSidechain": True}])
    assert sum_usage(parent) == (0, 0, 150, 11)
    write_session(tmp_path / "fork.jsonl", [*shared, build_reply("b", 100, 20, 3)])
    t.write_records(tmp_path / "subagents/agent.jsonl", [final | {"isSidechain": True}])
    assert sum_usage(tmp_path) == (0, 100, 170, 22)


def test_advisor_request_is_billed_at_its_own_model(tmp_path):
    iterations = [
        build_usage(1000, type="message"),
        build_usage(output=1000, type="advisor_message", model="claude-haiku-4-5"),
        build_usage(2000, type="message"),
    ]
    record = audit_records(tmp_path, [build_reply("a", 3000, iterations=iterations)])
    assert record.dollars == approx((1500 + 5000) / 1e6)


def test_codex_repeats_forks_and_pages_count_once(tmp_path):
    def build_count(total, last):
        usage = {"input_tokens": last, "cached_input_tokens": last - 100, "output_tokens": 5}
        info = {"total_token_usage": {"input_tokens": total}}
        info["last_token_usage"] = usage | {"total_tokens": last + 5}
        return t.build_codex_line("event_msg", type="token_count", info=info)

    meta = t.build_codex_line("session_meta", id="s")
    start = [meta, t.build_codex_line("turn_context", model="gpt-5"), *[build_count(300, 300)] * 2]
    first = t.write_records(tmp_path / "rollout-s.jsonl", [*start, "{broken"])
    assert afterfold.audit(first).records[0].dollars == approx((125 + 25 + 50) / 1e6)
    fork_meta = t.build_codex_line("session_meta", id="f", forked_from_id="s")
    copies = [record | {"timestamp": "2026-04-01T00:00:00Z"} for record in start]
    t.write_records(tmp_path / "fork.jsonl", [fork_meta, *copies, build_count(700, 400)])
    base = {"thread_id": "rollout-s", "end_ordinal_exclusive": 9}
    page_meta = t.build_codex_line("session_meta", id="s", history_base=base)
    page = t.write_records(tmp_path / "page.jsonl", [page_meta, build_count(800, 500)])
    assert sum_usage(tmp_path) == (300, 900, 0, 15)
    assert afterfold.audit(page).records[0].skipped.broken_lines == 1


def test_pi_uses_recorded_costs_and_bills_side_requests(tmp_path):
    def build_message(model, **usage):
        fields = {"role": "assistant", "content": [], "provider": "anthropic", "model": model}
        return {"type": "message", "message": fields | {"usage": usage}}

    records = [
        build_message("private", input=10, cost={"input": 2, "total": 2}),
        build_message(MODEL, cacheWrite=1000, cacheWrite1h=1000),
        {"type": "compaction", "summary": "Done", "usage": {"output": 1000}},
        {"type": "usage", "model": "claude-haiku-4-5", "usage": {"input": 1000}},
    ]
    lines = [{"type": "session", "id": "s"}, *records]
    (record,) = afterfold.audit(t.write_records(tmp_path / "s.jsonl", lines)).records
    assert astuple(record.usage) == (1010, 0, 1000, 1000)
    assert record.dollars == approx(2 + 0.01 + 0.025 + 0.001)


@pytest.mark.parametrize(
    ("minute", "first_fields", "between", "expected"),
    [
        (6, {}, [], 100_000 * 5.75e-6),
        (4, {}, [], 0),
        (59, {"cache_creation": {"ephemeral_1h_input_tokens": 100_000}}, [], 0),
        (6, {"model": "claude-haiku-4-5"}, [], 0),
        (6, {}, [{"type": "system", "subtype": "compact_boundary"}], 0),
    ],
    ids=["expired", "within the TTL", "long TTL", "other model", "compacted"],
)
def test_expiry_costs_the_surcharge_on_the_old_prompt(
    tmp_path, minute, first_fields, between, expected
):
    first = build_reply("a", 0, 100_000, **first_fields)
    records = [first, *between, build_reply("b", 0, 110_000, minute=minute)]
    assert audit_records(tmp_path, records).expired_cache_dollars == approx(expected)


def build_rereading_session():
    def build_read(call_id, *counts):
        call = t.build_claude_call(call_id, "Read", file_path="/a.py")
        return [
            build_reply(call_id, *counts, block=call),
            t.build_claude_result(call_id, "x" * 4000),
        ]

    boundary = {"type": "system", "subtype": "compact_boundary"}
    records = [*build_read("a", 0, 9000), boundary, *build_read("b", 8000, 2000, 100)]
    return [*records, build_reply("c", 10_000, 1100), build_reply("d", 11_100, 50), boundary]


REREAD_DOLLARS = (4000 + 2500 + 6250 + 500) / 1e6  # the request, one write and one cache read


def test_reread_costs_its_request_and_each_prompt_until_the_next_compaction(tmp_path):
    records = [*build_rereading_session(), build_reply("e", 8000, 3000)]
    assert audit_records(tmp_path, records).reread_dollars == approx(REREAD_DOLLARS)


def test_fork_pays_only_for_carrying_a_shared_reread(tmp_path):
    shared = build_rereading_session()[:-1]
    write_session(tmp_path / "a.jsonl", shared)
    write_session(tmp_path / "b.jsonl", [*shared, build_reply("e", 11_150, 10)])
    audit = afterfold.audit(tmp_path)
    assert audit.transcripts.reread_dollars.tolist() == approx([REREAD_DOLLARS, 0.0005])
    assert audit.files.to_numpy().tolist() == [["/a.py", 1, 1000, approx(REREAD_DOLLARS + 0.0005)]]


def test_unknown_price_and_missing_usage_are_not_zero(tmp_path):
    write_session(tmp_path / "a.jsonl", [build_reply("a", output=40_000)])
    write_session(tmp_path / "b.jsonl", [build_reply("b", output=7, model="own\x1b\ud83d")])
    write_session(tmp_path / "c.jsonl", [t.build_claude_reply("c", t.build_text_block("Yes"))])
    lines = CliRunner().invoke(app, ["audit", str(tmp_path), "--json"]).stdout.splitlines()
    records = list(map(json.loads, lines))
    assert [record["dollars"] for record in records] == [approx(1), None, None]
    assert records[1]["usage"]["output_tokens"] == 7
    assert records[1]["unpriced_models"] == ["own??"]
    text = repr(afterfold.audit(tmp_path))
    assert "at least $1.00" in text
    assert "Unknown price for 7 tokens: own??." in text
    assert "record no usage, so their cost is unknown: 1." in text


@pytest.mark.parametrize("count", [-5, 10**400])
def test_impossible_count_is_not_billed(tmp_path, count):
    assert audit_records(tmp_path, [build_reply("a", count)]).dollars is None


def test_summary_fits_one_screen_and_details_come_on_request(tmp_path):
    write_session(tmp_path / "rereads.jsonl", build_rereading_session())
    for day in range(15):
        reply = build_reply(f"day{day}", 1, output=40_000 * day, minute=day * 24 * 60)
        write_session(tmp_path / f"{'長' * 50}{day}.jsonl", [reply])
    text = CliRunner().invoke(app, ["audit", str(tmp_path)]).stdout
    assert text == f"{afterfold.audit(tmp_path)}\n"
    assert "$105.09 in 15 days, or $210.19 a month" in text
    (costliest,) = [line for line in text.splitlines() if line.startswith("$14.00")]
    assert costliest.endswith("長14.jsonl")
    assert len(text.splitlines()) <= 24
    assert max(map(cell_len, text.splitlines())) <= 80
    details = CliRunner().invoke(app, ["audit", str(tmp_path), "--details"]).stdout
    assert details.count("  Cost: ") == 16
    assert details.endswith(text)
