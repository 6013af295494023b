"""The hidden turn in which the model chooses what to save."""

import json
from collections.abc import Sequence

from afterfold_adapters import Endpoint

INSTRUCTIONS = """\
You keep the notebook of a coding agent. The conversation below is about to leave the agent's \
context, and afterwards it can search only what you write down now.

Save what later work may depend on: whatever the user asked to have remembered, decisions and \
their reasons, facts that were found out or have changed, and unfinished work. Copy names, paths \
and values exactly. Each note must make sense alone. Write in the language of the conversation.

Answer with one JSON object that holds two lists of strings, either of which may be empty:
"daily": notes for today's page.
"lasting": the few standing rules and preferences that every future session should begin with. \
Leave out those that are already saved."""


def choose_notes(
    gateway: Endpoint, conversation: Sequence[str], saved_rules: str, today: str
) -> tuple[list[str], list[str]]:
    """Ask the model what to save from `conversation`, given the `saved_rules` in MEMORY.md.

    Returns:
        The notes for the file of the ISO date `today`, and the notes for MEMORY.md.

    Raises:
        ValueError: The reply is not the requested JSON object.
    """
    transcript = "\n\n".join(conversation)
    prompt = (
        f"Today is {today}.\n\n<saved>\n{saved_rules}\n</saved>\n\n"
        f"<conversation>\n{transcript}\n</conversation>\n\nNow write the JSON object."
    )
    request = {
        "model": gateway.chat_model,
        "messages": [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": prompt},
        ],
        "response_format": {"type": "json_object"},
    }
    reply = gateway.post("chat/completions", request)["choices"][0]["message"].get("content") or ""
    # Servers that ignore `response_format` may return the JSON in a code fence.
    value = json.loads(reply[reply.find("{") : reply.rfind("}") + 1], strict=False)
    if not value.keys() & {"daily", "lasting"}:
        raise ValueError("the model's reply has neither 'daily' nor 'lasting'")
    return _parse_notes(value.get("daily")), _parse_notes(value.get("lasting"))


def _parse_notes(value: object) -> list[str]:
    """Accept a single note, and notes that are not strings."""
    items = value if isinstance(value, list) else [value]
    texts = (i if isinstance(i, str) else json.dumps(i, ensure_ascii=False) for i in items if i)
    return [text.strip() for text in texts if text.strip()]
