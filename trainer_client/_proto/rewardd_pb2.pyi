from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSTATED: _ClassVar[Role]
    ROLE_CORRECTNESS: _ClassVar[Role]
    ROLE_LAYOUT: _ClassVar[Role]
    ROLE_SHAPING: _ClassVar[Role]

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_OK: _ClassVar[Status]
    STATUS_BAD_INPUT: _ClassVar[Status]
    STATUS_TIMEOUT: _ClassVar[Status]
    STATUS_MEMORY: _ClassVar[Status]
    STATUS_CRASH: _ClassVar[Status]
    STATUS_ERROR: _ClassVar[Status]
    STATUS_UNAVAILABLE: _ClassVar[Status]
    STATUS_SKIPPED: _ClassVar[Status]
ROLE_UNSTATED: Role
ROLE_CORRECTNESS: Role
ROLE_LAYOUT: Role
ROLE_SHAPING: Role
STATUS_UNSPECIFIED: Status
STATUS_OK: Status
STATUS_BAD_INPUT: Status
STATUS_TIMEOUT: Status
STATUS_MEMORY: Status
STATUS_CRASH: Status
STATUS_ERROR: Status
STATUS_UNAVAILABLE: Status
STATUS_SKIPPED: Status

class DescribeRequest(_message.Message):
    __slots__ = ("rewards",)
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    rewards: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, rewards: _Optional[_Iterable[str]] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("descriptions",)
    DESCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    descriptions: _containers.RepeatedCompositeFieldContainer[Description]
    def __init__(self, descriptions: _Optional[_Iterable[_Union[Description, _Mapping]]] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ("name", "completion_column", "fields", "open_ended", "floor", "builtin", "takes_lists", "role", "optional", "parts", "spec", "cases", "notices", "route", "form", "top", "tags", "logged")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_COLUMN_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    OPEN_ENDED_FIELD_NUMBER: _ClassVar[int]
    FLOOR_FIELD_NUMBER: _ClassVar[int]
    BUILTIN_FIELD_NUMBER: _ClassVar[int]
    TAKES_LISTS_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    LOGGED_FIELD_NUMBER: _ClassVar[int]
    name: str
    completion_column: str
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    open_ended: bool
    floor: float
    builtin: bool
    takes_lists: bool
    role: Role
    optional: bool
    parts: _containers.RepeatedCompositeFieldContainer[Description]
    spec: str
    cases: _containers.RepeatedScalarFieldContainer[str]
    notices: _containers.RepeatedScalarFieldContainer[str]
    route: str
    form: str
    top: float
    tags: _containers.RepeatedScalarFieldContainer[str]
    logged: bool
    def __init__(self, name: _Optional[str] = ..., completion_column: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., open_ended: bool = ..., floor: _Optional[float] = ..., builtin: bool = ..., takes_lists: bool = ..., role: _Optional[_Union[Role, str]] = ..., optional: bool = ..., parts: _Optional[_Iterable[_Union[Description, _Mapping]]] = ..., spec: _Optional[str] = ..., cases: _Optional[_Iterable[str]] = ..., notices: _Optional[_Iterable[str]] = ..., route: _Optional[str] = ..., form: _Optional[str] = ..., top: _Optional[float] = ..., tags: _Optional[_Iterable[str]] = ..., logged: bool = ...) -> None: ...

class Field(_message.Message):
    __slots__ = ("name", "column", "optional", "part", "large")
    class Part(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PART_WHOLE: _ClassVar[Field.Part]
        PART_TAIL: _ClassVar[Field.Part]
        PART_LENGTH: _ClassVar[Field.Part]
    PART_WHOLE: Field.Part
    PART_TAIL: Field.Part
    PART_LENGTH: Field.Part
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    LARGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    column: str
    optional: bool
    part: Field.Part
    large: bool
    def __init__(self, name: _Optional[str] = ..., column: _Optional[str] = ..., optional: bool = ..., part: _Optional[_Union[Field.Part, str]] = ..., large: bool = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("rewards", "items", "caller", "trial", "shared_json", "columns", "step", "groups", "id", "item_ids", "split", "prefilled", "stop")
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    SHARED_JSON_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ITEM_IDS_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    PREFILLED_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    rewards: _containers.RepeatedScalarFieldContainer[str]
    items: _containers.RepeatedCompositeFieldContainer[Item]
    caller: str
    trial: bool
    shared_json: str
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    step: int
    groups: _containers.RepeatedScalarFieldContainer[str]
    id: str
    item_ids: _containers.RepeatedScalarFieldContainer[int]
    split: str
    prefilled: str
    stop: str
    def __init__(self, rewards: _Optional[_Iterable[str]] = ..., items: _Optional[_Iterable[_Union[Item, _Mapping]]] = ..., caller: _Optional[str] = ..., trial: bool = ..., shared_json: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., step: _Optional[int] = ..., groups: _Optional[_Iterable[str]] = ..., id: _Optional[str] = ..., item_ids: _Optional[_Iterable[int]] = ..., split: _Optional[str] = ..., prefilled: _Optional[str] = ..., stop: _Optional[str] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "values", "places")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    name: str
    values: _containers.RepeatedScalarFieldContainer[str]
    places: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ..., places: _Optional[_Iterable[int]] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("data", "number", "is_text", "request")
    DATA_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    IS_TEXT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    number: int
    is_text: bool
    request: ScoreRequest
    def __init__(self, data: _Optional[bytes] = ..., number: _Optional[int] = ..., is_text: bool = ..., request: _Optional[_Union[ScoreRequest, _Mapping]] = ...) -> None: ...

class Item(_message.Message):
    __slots__ = ("completion", "fields_json", "reasoning", "refusal")
    COMPLETION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_JSON_FIELD_NUMBER: _ClassVar[int]
    REASONING_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    completion: str
    fields_json: str
    reasoning: str
    refusal: Score
    def __init__(self, completion: _Optional[str] = ..., fields_json: _Optional[str] = ..., reasoning: _Optional[str] = ..., refusal: _Optional[_Union[Score, _Mapping]] = ...) -> None: ...

class ScoreResponse(_message.Message):
    __slots__ = ("rewards", "remotes")
    class RemotesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    REMOTES_FIELD_NUMBER: _ClassVar[int]
    rewards: _containers.RepeatedCompositeFieldContainer[Scores]
    remotes: _containers.ScalarMap[str, str]
    def __init__(self, rewards: _Optional[_Iterable[_Union[Scores, _Mapping]]] = ..., remotes: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Score]
    def __init__(self, items: _Optional[_Iterable[_Union[Score, _Mapping]]] = ...) -> None: ...

class Score(_message.Message):
    __slots__ = ("status", "reward", "answer", "detail", "seconds", "extras_json", "reason", "correct", "parts", "spec", "case")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXTRAS_JSON_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CORRECT_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    status: Status
    reward: float
    answer: str
    detail: str
    seconds: float
    extras_json: str
    reason: str
    correct: bool
    parts: _containers.RepeatedCompositeFieldContainer[Score]
    spec: str
    case: str
    def __init__(self, status: _Optional[_Union[Status, str]] = ..., reward: _Optional[float] = ..., answer: _Optional[str] = ..., detail: _Optional[str] = ..., seconds: _Optional[float] = ..., extras_json: _Optional[str] = ..., reason: _Optional[str] = ..., correct: bool = ..., parts: _Optional[_Iterable[_Union[Score, _Mapping]]] = ..., spec: _Optional[str] = ..., case: _Optional[str] = ...) -> None: ...

class LoadRequest(_message.Message):
    __slots__ = ("handle", "code", "sys_path", "folder", "env", "writable", "network", "preload", "digests", "in_use_since")
    class EnvEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class DigestsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    SYS_PATH_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    ENV_FIELD_NUMBER: _ClassVar[int]
    WRITABLE_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    PRELOAD_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    IN_USE_SINCE_FIELD_NUMBER: _ClassVar[int]
    handle: str
    code: bytes
    sys_path: _containers.RepeatedScalarFieldContainer[str]
    folder: str
    env: _containers.ScalarMap[str, str]
    writable: _containers.RepeatedScalarFieldContainer[str]
    network: bool
    preload: _containers.RepeatedScalarFieldContainer[str]
    digests: _containers.ScalarMap[str, str]
    in_use_since: float
    def __init__(self, handle: _Optional[str] = ..., code: _Optional[bytes] = ..., sys_path: _Optional[_Iterable[str]] = ..., folder: _Optional[str] = ..., env: _Optional[_Mapping[str, str]] = ..., writable: _Optional[_Iterable[str]] = ..., network: bool = ..., preload: _Optional[_Iterable[str]] = ..., digests: _Optional[_Mapping[str, str]] = ..., in_use_since: _Optional[float] = ...) -> None: ...

class LoadResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
