"""The ways in which a jail fails its owner. None of them says anything about a program."""


class JailUnavailable(Exception):
    """This machine cannot confine a program. The message gives the cause and the cure."""


class Disturbed(Exception):
    """Something outside the service killed the fork server or a child, so the work should be done again."""
