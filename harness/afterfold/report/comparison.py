"""A comparison as Markdown and as JUnit XML."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from afterfold.analysis.comparison import Comparison
from afterfold.analysis.text import sanitize_line
from afterfold.report.table import Table, escape_markdown, render_markdown_list

_MAX_MARKDOWN_FLIPS = 200
_JUNIT_TAGS = {"regression": "failure", "undecided": "error"}


def render_markdown(comparison: Comparison) -> str:
    """Render the outcome, the notable checks, the flipped probes and the notes."""
    method = render_markdown_list(comparison.describe_method())
    parts = [f"## afterfold: {comparison.headline}", method]
    for group, checks in comparison.select_notable_checks().items():
        rows = [[c.outcome, c.backend, c.measure, c.describe_change()] for c in checks]
        table = Table(["Outcome", "Backend", "Measure", "Change"], rows)
        parts += [f"### {escape_markdown(group)}", table.markdown()]
    if comparison.flips:
        flips = render_markdown_list(comparison.describe_flips(_MAX_MARKDOWN_FLIPS))
        parts += [f"### {comparison.describe_flip_counts()}", flips]
    if comparison.notes:
        parts += ["### Notes", render_markdown_list(comparison.notes)]
    return "\n\n".join(parts) + "\n"


def render_junit(comparison: Comparison) -> str:
    """Render a test case for each check. The suite's output lists every flipped probe."""
    outcomes = [check.outcome for check in comparison.checks]
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name="afterfold compare",
        tests=str(len(outcomes)),
        failures=str(outcomes.count("regression")),
        errors=str(outcomes.count("undecided")),
    )
    for check in comparison.checks:
        name = sanitize_line(f"{check.measure} [{check.group}]")
        case = SubElement(suite, "testcase", classname=sanitize_line(check.backend), name=name)
        if tag := _JUNIT_TAGS.get(check.outcome):
            SubElement(case, tag, message=sanitize_line(check.describe_change()))
    lines = [*comparison.describe_method(), *comparison.notes, *comparison.describe_flips()]
    SubElement(suite, "system-out").text = "\n".join(map(sanitize_line, lines))
    indent(root)
    return tostring(root, "unicode") + "\n"
