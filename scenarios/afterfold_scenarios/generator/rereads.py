"""Adds the needs of a generated session, by the definition that transcripts use."""

from collections import defaultdict

from msgspec.structs import replace

from afterfold_scenarios.generator.builder import ScriptBuilder, estimate_tokens
from afterfold_scenarios.generator.tools import parse_edits
from afterfold_scenarios.needs import build_probes, find_edits, insert_probes
from afterfold_scenarios.schema import Assistant, Edit, Step, User


def add_needs(builder: ScriptBuilder) -> tuple[Step, ...]:
    """Return the builder's steps, with an `Edit` before each read that recovers lost old text."""
    steps = list(builder.steps)
    prompt_steps = [index for index, step in enumerate(steps) if isinstance(step, User)]
    edits, cuts = find_edits(steps, parse_edits), builder.estimate_cuts()
    probes: defaultdict[int, list[Edit]] = defaultdict(list)
    for index, probe, (edit, *_) in build_probes(builder.steps, prompt_steps, edits, cuts):
        step = steps[index]
        assert isinstance(step, Assistant)
        call = step.calls[0] if step.calls else None
        # The cuts are estimates, so the lines must be gone wherever the real ones fall.
        is_gone = builder.is_evicted(probe.evidence_step, index - 1, builder.scale)
        if is_gone and call and call.arguments.get("path") == edit.path:
            if call.tool == "read":
                call = replace(call, reread_tokens=estimate_tokens(call.output))
                steps[index] = replace(step, calls=(call, *step.calls[1:]))
                probe = replace(probe, reread=f"{index}.0", reread_tokens=call.reread_tokens)
            probes[index].append(probe)
    return insert_probes(steps, probes)
