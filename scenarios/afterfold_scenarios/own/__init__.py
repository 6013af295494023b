"""A user's own scenario: a YAML file over a directory of theirs, or over an npm package."""

from pathlib import Path

from afterfold_scenarios.catalog import SCENARIOS
from afterfold_scenarios.errors import ScenarioError
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.validation import read_definition
from afterfold_scenarios.generator.evidence import FactMatcher
from afterfold_scenarios.loading import LoadedScenario, compute_version
from afterfold_scenarios.own.files import read_project_files
from afterfold_scenarios.workspaces.packages import load_package

__all__ = ["ScenarioError", "read_scenario"]


def read_scenario(path: Path, matcher: FactMatcher | None = None) -> LoadedScenario:
    """Read and check a scenario file. `matcher` decides whether a step states a listed answer.

    Raises:
        ScenarioError: With one line that names the file and the field.
    """
    document = Document(path)
    definition = read_definition(document)
    if definition.name in SCENARIOS:
        problem = f"'{definition.name}' is a built-in scenario; give another name"
        raise document.create_error("name", problem)
    package = definition.package
    snapshot = load_package(package) if package else read_project_files(document, definition)
    version = compute_version(definition, snapshot)
    scenario = LoadedScenario(version, document, definition, snapshot, matcher)
    scenario.generate(0)  # Some mistakes, such as an edit that matches nothing, show only here.
    return scenario
