import pytest

import afterfold


def test_trace_agrees_with_the_cost_of_its_cell(real_run):
    trace = afterfold.trace(real_run, "pi-markdown")
    cost = trace.cell.cost
    assert (len(trace.rereads), len(trace.compactions)) == (cost.rereads, cost.compactions)
    ledger_tokens = [tokens for _, tokens, _ in trace.sizes]
    assert ledger_tokens == sorted(ledger_tokens) and trace.writes


def test_unknown_cell_is_an_error_with_an_example(real_run):
    with pytest.raises(afterfold.InputError, match="One is pi-markdown:login-fix:0"):
        afterfold.trace(real_run, "pi")
