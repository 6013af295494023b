"""Public datasets, read from the user's own copy."""
