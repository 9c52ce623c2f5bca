"""What runs in the jails. Nothing that runs beside a program is trusted, since the program can rewrite it."""
