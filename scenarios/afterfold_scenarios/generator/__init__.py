"""What scenarios are built from: a workspace, a script writer, and seeded text."""
