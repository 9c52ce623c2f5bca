"""The shapes of work. `seam` says what a runner is."""
