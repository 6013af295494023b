"""`afterfold tune`: bills recorded sessions under other compaction settings."""
