"""Where the files of a session come from: a package, a git history or a directory."""
