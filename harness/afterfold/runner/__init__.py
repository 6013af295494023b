"""Plans a run, executes its jobs and saves their cells."""
