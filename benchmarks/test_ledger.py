"""Load a 24 MB pi file, project it and find the cut, beside pi itself (which needs `-m pi`)."""

import json
import statistics
from random import Random

import pytest

from afterfold.ledger import Settings, prepare_compaction, project_context, read_ledger
from support.pi import ask_pi

ROUNDS = 9
TIME = "2026-03-01T09:00:00.000Z"


def write_transcript(path, megabytes):
    """Turns of reading and editing, with output sized as in real sessions, and some compactions."""
    random = Random(0)
    code = "".join(f'\tconst row{n} = await load("table_{n}"); // step {n}\n' for n in range(2000))

    def draw_text(median):
        size = min(int(random.lognormvariate(0, 1.4) * median), 50_000)
        return code[:size] + "✓" * (random.random() < 0.1)

    def generate_turn():
        yield {"role": "user", "content": [{"type": "text", "text": draw_text(100)}]}
        for step in range(6):
            arguments = {"path": f"src/m{random.randrange(200)}.ts", "newText": draw_text(300)}
            call = {"type": "toolCall", "id": f"c{step}", "name": "edit", "arguments": arguments}
            counts = {"input": 9, "output": 200, "cacheRead": 90_000, "cacheWrite": 700}
            yield {
                "role": "assistant",
                "content": [{"type": "text", "text": draw_text(200)}, call],
                "api": "anthropic-messages",
                "provider": "anthropic",
                "model": "some-model",
                "usage": counts | {"cost": dict.fromkeys([*counts, "total"], 0.0125)},
                "stopReason": "toolUse",
            }
            result = {"toolCallId": call["id"], "toolName": "edit", "isError": False}
            yield {
                "role": "toolResult",
                "content": [{"type": "text", "text": draw_text(900)}],
                **result,
            }

    with path.open("w", encoding="utf-8") as file:
        count = 0

        def add_entry(**fields):
            nonlocal count
            count += 1
            links = {"id": f"{count:08x}", "parentId": f"{count - 1:08x}" if count > 1 else None}
            record = fields | links | {"timestamp": TIME}
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")), file=file)

        header = {"type": "session", "version": 3, "id": "large", "timestamp": TIME, "cwd": "."}
        print(json.dumps(header), file=file)
        while file.tell() < megabytes * 1e6:
            if count % 326 == 325:
                kept = f"{count - 38:08x}"
                add_entry(
                    type="compaction", summary=code[:5000], firstKeptEntryId=kept, tokensBefore=1
                )
            for message in generate_turn():
                add_entry(type="message", message=message | {"timestamp": 1})
    return path


def find_next_cut(path):
    ledger = read_ledger(path)
    projection = project_context(ledger, ledger.leaf)
    return projection.get_messages(), prepare_compaction(projection, Settings())


@pytest.mark.parametrize("megabytes", [6, 24, 96])
def test_load_project_and_cut(benchmark, tmp_path, megabytes):
    path = write_transcript(tmp_path / "large.jsonl", megabytes)
    messages, _ = benchmark.pedantic(find_next_cut, [path], rounds=ROUNDS)
    assert messages


@pytest.mark.pi
def test_twice_as_fast_as_pi(benchmark, tmp_path):
    path = write_transcript(tmp_path / "large.jsonl", 24)
    (times,) = ask_pi([{"ask": "time", "path": path, "rounds": ROUNDS}])
    _, cut = benchmark.pedantic(find_next_cut, [path], rounds=ROUNDS)
    afterfold_seconds, pi_seconds = benchmark.stats["median"], statistics.median(times)
    benchmark.extra_info["pi_median"] = pi_seconds
    print(f"\nafterfold {afterfold_seconds * 1000:.0f} ms, pi {pi_seconds * 1000:.0f} ms")
    assert cut is not None
    assert afterfold_seconds * 2 <= pi_seconds
