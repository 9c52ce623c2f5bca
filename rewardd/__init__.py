"""The reward service. Its interface is the `rewardd` command and its routes: nothing here is for import."""
