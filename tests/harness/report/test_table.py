from rich.cells import cell_len

from afterfold.report.table import Table


def test_wide_table_continues_below_with_whole_words():
    headings = [f"conflicting {index}" for index in range(12)]
    values = [f"{index},000,000" for index in range(12)]
    text = Table(["Backend", *headings], [["記憶 (storage only)", *values]]).render_text()
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.split().count("conflicting") == 12 and set(values) <= set(text.split())
    assert text.count("記憶 (storage only)") == text.count("Backend") == 3


def test_long_text_wraps_and_loses_nothing():
    text = Table(["path", "size"], [["/x" * 100, "1"]]).render_text()
    assert max(map(len, text.splitlines())) <= 80 and text.count("x") == 100


def test_content_is_not_interpreted():
    table = Table(["name"], [["[bold]:smile: <b>|\x1b[2J"]])
    assert table.render_text() == "name\n[bold]:smile: <b>| [2J"
    assert "&lt;b&gt;" in table.render_html()
    assert table.markdown().endswith(r"| \[bold\]:smile: \<b\>\| \[2J |")
