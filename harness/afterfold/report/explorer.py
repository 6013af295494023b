"""Each probe of a run with what each backend returned, for the page and for CSV."""

from afterfold.analysis.descriptions import describe_outcome, describe_script
from afterfold.analysis.groups import get_backend_label, group_cells
from afterfold.analysis.run import Run
from afterfold.schema import ProbeResult
from afterfold.scoring.excerpts import ProbeDetail
from afterfold.storage.directory import ScoredCell

_NO_DETAIL = ProbeDetail("")


def list_probe_details(
    run: Run, scored: ScoredCell, include_private_text: bool
) -> list[tuple[ProbeResult, ProbeDetail]]:
    """Pair each probe of a cell with its text, which is empty if private and not requested."""
    is_hidden = scored.cell.is_private and not include_private_text
    details = {} if is_hidden else run.load_excerpts(scored.cell.key)
    return [(probe, details.get(probe.probe, _NO_DETAIL)) for probe in scored.probes]


def build_explorer_data(run: Run, include_private_text: bool) -> dict[str, object]:
    """Build the input of explorer.js. Each text is stored once, and referenced by its index."""
    text_indexes: dict[str, int] = {"": 0}

    def intern_text(text: str) -> int:
        return text_indexes.setdefault(text, len(text_indexes))

    scripts: dict[str, dict[str, tuple[list[object], list[object]]]] = {}
    groups = group_cells(run)
    is_sweep = len({group.settings for group in groups}) > 1
    for group in groups:
        for scored in (scored for scored in group.members if scored.probes):
            backend = intern_text(get_backend_label(scored.cell))
            script_name = describe_script(scored.cell.key) + f"; {group.settings}" * is_sweep
            probes = scripts.setdefault(script_name, {})
            for probe, detail in list_probe_details(run, scored, include_private_text):
                if probe.probe not in probes:
                    texts = (probe.kind, detail.query, detail.answer, detail.evidence)
                    probes[probe.probe] = ([probe.probe, *map(intern_text, texts)], [])
                hits = [
                    (h.rank, intern_text(h.text), intern_text(h.holds)) for h in detail.excerpts
                ]
                outcome = intern_text(describe_outcome(probe))
                probes[probe.probe][1].append((backend, probe.recalled, outcome, detail.hits, hits))
    return {
        "texts": list(text_indexes),
        "scripts": [(name, list(probes.values())) for name, probes in scripts.items()],
    }
