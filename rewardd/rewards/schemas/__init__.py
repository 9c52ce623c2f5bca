"""The part of `schema` that needs jsonschema. It is a package of its own, which only a fork server imports."""
