"""The `rewardd` command."""
