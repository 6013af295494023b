"""Users' own transcripts: reading them, auditing them and making scripts of them."""
