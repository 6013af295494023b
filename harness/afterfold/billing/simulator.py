"""Bills a session under prompt caching, from token counts alone.

The turns and the rule decide where compactions fall. A memory's retrievals and re-reads are
billed on that schedule and never move it, so cost is monotonic in each of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from afterfold.billing.inputs import Cache, Recovery, Rule, Standing, Turn
from afterfold.billing.tokens import Bill, Tokens

POSITION_COUNT = 9
THRESHOLD_SPREAD = 0.2
"""The range of threshold positions, as a share of the growth between two compactions."""

_Request = tuple[int, int, float, float]
"""One call: its first unmasked turn, its first uncached turn (-1 if the cache has expired), and
the tokens of its prompt and of its cache read."""


class Simulator:
    """Bills the session `turns` under any number of rules."""

    def __init__(self, turns: Sequence[Turn], cache: Cache | None = None) -> None:
        self.turns, self.cache = turns, cache or Cache()
        self._sizes = [0, *accumulate(turn.new_tokens for turn in turns)]
        self._results = [0, *accumulate(turn.result_tokens for turn in turns)]
        self._output_tokens = sum(turn.output_tokens for turn in turns)
        lifetime_ms = self.cache.lifetime_seconds * 1000
        self._rows = [
            (
                turn.new_tokens,
                turn.cut,
                not index or turn.at_ms - turns[index - 1].at_ms > lifetime_ms,
            )
            for index, turn in enumerate(turns)
        ]

    def compute_bill(
        self,
        rule: Rule,
        recoveries: Sequence[Recovery] = (),
        standing: Sequence[Standing] = (),
        position_count: int = POSITION_COUNT,
    ) -> Bill:
        """Return the mean bill over `position_count` evenly spaced positions of the threshold."""
        total = Bill()
        for position in range(position_count):
            threshold = float("inf")
            if rule.threshold is not None:
                growth = rule.threshold - rule.kept_tokens - rule.summary_tokens
                spread = max(0, growth - self.cache.prefix_tokens) * THRESHOLD_SPREAD
                threshold = rule.threshold + spread * ((position + 0.5) / position_count - 0.5)
            bill, requests, was_reached = self._play_turns(rule, threshold)
            if recoveries or standing:
                bill += self._bill_memory(requests, recoveries, standing)
            if not position and not was_reached:  # no higher position is reached either
                return bill
            total += bill
        return total * (1 / position_count)

    def _play_turns(self, rule: Rule, threshold: float) -> tuple[Bill, list[_Request], bool]:
        sizes, results, masking = self._sizes, self._results, rule.masking
        prefix, shared = self.cache.prefix_tokens, self.cache.shared_tokens
        requests: list[_Request] = []
        summary, reread = Tokens(), Tokens()
        first = unmasked = compaction_count = rule_count = 0
        prompt = float(prefix)
        sent = read = carried = carried_sent = carried_read = 0.0
        for index, (new_tokens, cut, is_expired) in enumerate(self._rows):
            cached, uncached = (shared, -1) if is_expired else (prompt, index)
            if cut:
                if cut.summary_input_tokens is None:
                    summary += Tokens(prompt - cached, cached)
                summary += Tokens(cut.summary_input_tokens or 0, output=cut.summary_tokens)
                compaction_count += cut.is_compaction
                if cut.context_tokens is None:
                    prompt = max(prefix + carried, prompt - cut.dropped_tokens)
                    cached = min(cached, prompt)
                else:
                    prompt, carried = prefix + cut.context_tokens, 0
                    cached = min(cached, prefix + cut.cached_tokens)
                    tail = max(0, cut.context_tokens - cut.summary_tokens)
                    first = bisect_left(sizes, sizes[index] - tail, first, index)
                    unmasked = max(first, unmasked)
                    last_cached = bisect_left(sizes, sizes[first] + cut.cached_tokens, first, index)
                    uncached = min(uncached, last_cached if cut.cached_tokens else first)
            prompt += new_tokens
            end = index + 1
            if masking and prompt > masking.threshold:
                edge = bisect_right(results, results[end] - masking.kept_tokens, 0, end) - 1
                edge = min(edge, end - masking.kept_turns)
                if edge > unmasked and results[edge] - results[unmasked] > masking.min_tokens:
                    changed = bisect_right(results, results[unmasked]) - 1
                    # The prompt is unchanged up to the first result that is removed.
                    unchanged = max(prefix, prompt - (sizes[end] - sizes[changed]))
                    cached, uncached = min(cached, unchanged), min(uncached, changed)
                    prompt = max(unchanged, prompt - (results[edge] - results[unmasked]))
                    unmasked = edge
            carried_cached = 0.0 if is_expired else carried
            if prompt > threshold:
                start = bisect_left(sizes, sizes[end] - rule.kept_tokens, first, end)
                kept = prefix + min(rule.kept_tokens, sizes[end] - sizes[first])
                if start > first and prompt > kept:
                    if rule.summary_input_share is None:
                        summary += Tokens(prompt - cached, cached, output=rule.summary_tokens)
                    else:
                        summary_input = (prompt - kept) * rule.summary_input_share
                        summary += Tokens(summary_input, output=rule.summary_tokens)
                    rule_count += 1
                    first = min(start, index)
                    unmasked, uncached = max(first, unmasked), min(uncached, first)
                    carried, carried_cached = rule.reread_tokens, 0
                    prompt, cached = kept + rule.summary_tokens + carried, min(cached, prefix)
                    reread += Tokens(cache_read=(prompt - carried / 2) * rule.reread_calls)
            sent += prompt
            read += cached
            if carried:
                carried_sent += carried
                carried_read += min(carried_cached, cached)
            requests.append((unmasked, uncached, prompt, cached))
        bill = Bill(
            self._split_by_rate(sent - carried_sent, read - carried_read, self._output_tokens),
            summary,
            reread=reread + self._split_by_rate(carried_sent, carried_read),
            calls=len(requests) + rule_count * rule.reread_calls,
            compactions=compaction_count + rule_count,
        )
        return bill, requests, rule_count > 0

    def _bill_memory(
        self, requests: list[_Request], recoveries: Sequence[Recovery], standing: Sequence[Standing]
    ) -> Bill:
        # Each pair is indexed by purpose: retrieval, then re-reads.
        added = [[0] * len(requests), [0] * len(requests)]
        calls = [[0] * len(requests), [0] * len(requests)]
        sent, read, output = [0.0, 0.0], [0.0, 0.0], [0, 0]
        for recovery in recoveries:
            purpose = int(recovery.purpose == "reread")
            added[purpose][recovery.turn] += recovery.tokens
            calls[purpose][recovery.turn] += recovery.calls
            output[purpose] += recovery.output_tokens
        sizes = [[0, *accumulate(each)] for each in added]
        changes, standing_tokens = {each.turn: each.tokens for each in standing}, 0
        for index, (first, uncached, prompt, cached) in enumerate(requests):
            for purpose, size in enumerate(sizes):
                sent[purpose] += size[index + 1] - size[first]
                cached += (cached_tokens := size[max(first, uncached)] - size[first])
                read[purpose] += cached_tokens
                prompt += size[index] - size[first]
            if index in changes:
                standing_tokens = changes[index]
                # Retrieval pays for the rewrite: the reads of every cause become writes.
                read[0] -= max(0, cached - self.cache.prefix_tokens)
            elif uncached >= 0:
                read[0] += standing_tokens
            sent[0] += standing_tokens
            for purpose, counts in enumerate(calls):
                if counts[index]:  # an added call writes what the next call then reads
                    sent[purpose] += counts[index] * (prompt + standing_tokens)
                    read[purpose] += counts[index] * (prompt + standing_tokens)
        retrieval, reread = map(self._split_by_rate, sent, read, output)
        return Bill(retrieval=retrieval, reread=reread, calls=sum(map(sum, calls)))

    def _split_by_rate(self, sent: float, read: float, output: float = 0) -> Tokens:
        if self.cache.lifetime_seconds >= 3600:
            return Tokens(cache_read=read, output=output, cache_write_1h=sent - read)
        return Tokens(cache_read=read, cache_write=sent - read, output=output)
