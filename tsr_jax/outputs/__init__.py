"""Guards what a command writes: one writer, whole files, and resuming by running it again."""
