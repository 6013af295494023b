"""When searching memory costs less than reading a file again."""

from dataclasses import dataclass
from statistics import fmean

from msgspec.structs import replace

from afterfold.analysis.metrics import Metric
from afterfold.analysis.summary import Summary
from afterfold.schema import ProbeResult, Spend
from afterfold.storage.directory import ScoredCell


@dataclass(frozen=True)
class BreakEven:
    """Hits and files both stay in the context, and a re-read also takes a turn of its own."""

    turn_dollars: float
    token_dollars: float
    """The cost of one added token, from its first write until it leaves the context."""
    file_tokens: float
    """The mean size of a re-read."""
    search_tokens: float
    """The mean size of a search's hits."""

    def compute_min_hit_rate(self, file_tokens: float) -> float:
        """Return the hit rate above which searching first is cheaper for a file of this size."""
        return self.search_tokens / (self.turn_dollars / self.token_dollars + file_tokens)

    def compute_min_file_tokens(self, hit_rate: float) -> float:
        """Return the file size above which searching first is cheaper at `hit_rate`."""
        return max(0.0, self.search_tokens / hit_rate - self.turn_dollars / self.token_dollars)


def compute_break_even(summary: Summary) -> BreakEven | None:
    """Measure the parameters on the re-reads that memory could save. None if there are none."""
    all_cells = [scored for cells in summary.group.ranked.values() for scored in cells]
    compute_dollars = summary.prices.compute_dollars
    dollars = turn_dollars = tokens = count = 0.0
    for cell in (scored.cell for scored in all_cells):
        bill, perfect, cost = cell.no_memory_bill, cell.perfect_bill, cell.cost
        if bill and perfect and cost and cell.perfect_cost and bill.calls:
            dollars += compute_dollars(bill.reread) - compute_dollars(perfect.reread)
            turn_tokens = (bill.calls - perfect.calls) * bill.context.prompt / bill.calls
            turn_dollars += turn_tokens * summary.prices.cache_read
            tokens += cell.perfect_cost.saved_reread_tokens
            count += cell.perfect_cost.saved_rereads
    sizes = [need.retrieved_tokens for need in _list_needs(all_cells) if need.retrieved_tokens]
    if not (tokens and sizes and 0 < turn_dollars < dollars):
        return None
    token_dollars = (dollars - turn_dollars) / tokens
    return BreakEven(turn_dollars / count, token_dollars, tokens / count, fmean(sizes))


def compute_hit_rate(summary: Summary, backend: str) -> float | None:
    """Return the share of needs outside the context that memory met, or None if there were none."""
    cells = [each for each in summary.group.ranked[backend] if each.cell.search_ms is not None]
    needs = [n for n in _list_needs(cells) if not n.recalled or n.found_in == "memory"]
    return fmean(bool(need.recalled) for need in needs) if needs else None


def compute_perfect_value(summary: Summary, metric: Metric) -> float | None:
    """Return the mean of a session cost had every need been met at no cost."""
    for cells in summary.group.ranked.values():
        if all(scored.cell.perfect_cost for scored in cells):
            perfect_cells = (
                replace(cell, cost=cell.perfect_cost, bill=cell.perfect_bill, spend=Spend())
                for cell in (scored.cell for scored in cells)
            )
            tallies = [metric.tally_cell(ScoredCell(c, []), summary.prices) for c in perfect_cells]
            return fmean(total for total, _ in filter(None, tallies)) if all(tallies) else None
    return None


def _list_needs(cells: list[ScoredCell]) -> list[ProbeResult]:
    return [probe for each in cells for probe in each.probes if probe.kind in ("need", "edit")]
