"""One package for each memory framework, with its pinned requirements."""
