"""The `schema` reward. Only a fork server imports `validators`, since its library is slow to load."""
