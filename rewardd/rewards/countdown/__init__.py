"""The `countdown` reward, and the solver with which `check` proves its tasks."""
