def main() -> None:
    # Imported late: every fork server process loads this module again, and has no use for the command line.
    from .cli.app import run

    run()


if __name__ == "__main__":
    main()
