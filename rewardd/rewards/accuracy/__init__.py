"""The `accuracy` reward. Only a fork server imports `verify`, through which the `styles` run math-verify."""
