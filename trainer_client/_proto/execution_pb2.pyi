from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class RunRequest(_message.Message):
    __slots__ = ("code", "language", "stdin", "timeout_seconds", "session", "lone_cell", "life", "id", "caller")
    CODE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    STDIN_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    LONE_CELL_FIELD_NUMBER: _ClassVar[int]
    LIFE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    code: str
    language: str
    stdin: str
    timeout_seconds: float
    session: str
    lone_cell: bool
    life: str
    id: str
    caller: str
    def __init__(self, code: _Optional[str] = ..., language: _Optional[str] = ..., stdin: _Optional[str] = ..., timeout_seconds: _Optional[float] = ..., session: _Optional[str] = ..., lone_cell: bool = ..., life: _Optional[str] = ..., id: _Optional[str] = ..., caller: _Optional[str] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ("status", "stdout", "stderr", "exit_code", "seconds", "restarted", "life")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    STDOUT_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    RESTARTED_FIELD_NUMBER: _ClassVar[int]
    LIFE_FIELD_NUMBER: _ClassVar[int]
    status: str
    stdout: str
    stderr: str
    exit_code: int
    seconds: float
    restarted: bool
    life: str
    def __init__(self, status: _Optional[str] = ..., stdout: _Optional[str] = ..., stderr: _Optional[str] = ..., exit_code: _Optional[int] = ..., seconds: _Optional[float] = ..., restarted: bool = ..., life: _Optional[str] = ...) -> None: ...

class EndSessionRequest(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class EndSessionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
