"""Plain search over text, for the controls and the Markdown notes."""
