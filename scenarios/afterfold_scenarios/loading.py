"""Joins a definition with its workspace, ready to generate scripts."""

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec

from afterfold_scenarios.catalog import VERSION
from afterfold_scenarios.defaults import DEFAULT_QUESTION_COUNT, DEFAULT_WINDOW
from afterfold_scenarios.errors import FieldError
from afterfold_scenarios.format.document import Document
from afterfold_scenarios.format.fields import Definition
from afterfold_scenarios.format.validation import DEFINITIONS_DIRECTORY, read_definition
from afterfold_scenarios.generator.evidence import FactMatcher
from afterfold_scenarios.generator.session import ScriptSize, SessionGenerator
from afterfold_scenarios.schema import Script
from afterfold_scenarios.workspaces.packages import load_package
from afterfold_scenarios.workspaces.snapshot import Snapshot


@dataclass(frozen=True)
class LoadedScenario:
    """Holds all that it read, so later changes on disk do not reach a run under way."""

    version: str
    document: Document
    definition: Definition
    snapshot: Snapshot
    matcher: FactMatcher | None = None

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def language(self) -> str:
        return self.definition.language

    def generate(
        self,
        seed: int,
        window: int = DEFAULT_WINDOW,
        length: float = 1.0,
        question_count: int = DEFAULT_QUESTION_COUNT,
    ) -> Script:
        """Return the script of `seed`.

        Raises:
            ScenarioError: The definition does not fit its workspace, or the size is out of range.
        """
        size, key = ScriptSize(window, length, question_count), f"{self.name}/{seed}"
        try:
            generator = SessionGenerator(self.definition, self.snapshot, key, size, self.matcher)
            return Script(self.name, self.version, seed, generator.generate_steps(), self.language)
        except FieldError as error:
            raise self.document.create_error(error.field, error.problem) from None


def compute_version(definition: Definition, snapshot: Snapshot) -> str:
    return sha256(msgspec.json.encode([VERSION, definition, snapshot])).hexdigest()[:12]


@cache
def load_builtin(name: str) -> LoadedScenario:
    """Raises `ScenarioError` if the scenario's package cannot be downloaded."""
    document = Document(Path(DEFINITIONS_DIRECTORY, f"{name}.yaml"))
    definition = read_definition(document)
    assert definition.package
    return LoadedScenario(VERSION, document, definition, load_package(definition.package))
