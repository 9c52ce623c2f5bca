"""The HTTP requests that other projects send: what they mean, and how they are answered."""
