-- These tables gain rows as lines are read. rollouts.sql derives the others from them.

-- One for each line that has results. Long texts are kept as hashes, and the line itself is found again by `row`.
CREATE TABLE rows (
    row BIGINT, file INTEGER, item UBIGINT, specs UBIGINT, remoteness TINYINT, step BIGINT, time DOUBLE,
    label UBIGINT, asked UBIGINT, gold UBIGINT, is_choice BOOLEAN, value VARCHAR, chars INTEGER, is_cut BOOLEAN,
    total DOUBLE, checker UBIGINT, answer VARCHAR, answer_key UBIGINT
);
-- One for each result at any depth. Its outcome stands for all that it shares with others: spec, case, status, reason.
CREATE TABLE results (row BIGINT, outcome UBIGINT, reward DOUBLE);
-- What Python has worked out of each outcome. `rank` orders the rewards that can say whether a prompt is solved, and a
-- silent one is a user's function, which may not say which answer it read. Only a whole reward has a `weight`.
CREATE TABLE meanings (
    outcome UBIGINT, weight DOUBLE, rank BIGINT, gold_place INTEGER, solved BOOLEAN, is_graded BOOLEAN,
    is_silent BOOLEAN, is_cut BOOLEAN
);
CREATE TABLE files (file INTEGER, source INTEGER, is_log BOOLEAN);
CREATE TABLE criteria (row BIGINT, spec VARCHAR, criterion VARCHAR, points DOUBLE, missed BOOLEAN);

-- Python fills each of these just before a query that joins it.
CREATE TABLE wanted (key UBIGINT);
CREATE TABLE members (outcome UBIGINT, subject INTEGER, correct BOOLEAN, is_ok BOOLEAN, level DOUBLE);
CREATE TABLE collapsed (answer_key UBIGINT, since DOUBLE);
CREATE TABLE wanted_answers (prompt UBIGINT, answer_key UBIGINT);

CREATE TYPE stored_result AS STRUCT(
    reward DOUBLE, status VARCHAR, answer VARCHAR, detail VARCHAR, reason VARCHAR, correct BOOLEAN, role VARCHAR,
    floor DOUBLE, "case" VARCHAR, gold_column VARCHAR, parts JSON,
    extras STRUCT(acc DOUBLE, criteria STRUCT(criterion VARCHAR, points DOUBLE, met BOOLEAN)[])
);

CREATE MACRO finite(number) AS CASE WHEN abs(number) < 1e100 THEN number END;
-- DuckDB refuses a line with half of a surrogate pair, so that half is dropped.
CREATE MACRO mended(line) AS CASE WHEN json_valid(line) THEN line
    ELSE regexp_replace(line, '(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..', '\1', 'gi') END;
CREATE MACRO key_of(text) AS CASE WHEN text <> '' THEN hash(text) END;
CREATE MACRO bare(answer) AS trim(answer, E' \n$.');
-- Answers that differ only in spacing, case or typesetting have one key.
CREATE MACRO answer_key(answer) AS key_of(lower(regexp_replace(
    bare(answer), '\s+|\\(?:left|right|[,!])|(\\)[dt](frac)|([\^_])\{(\w)\}', '\1\2\3\4', 'g'
)));
-- Where the gold is one of a few options, wrong answers agree for lack of others.
CREATE MACRO is_choice(gold) AS
    strlen(gold) < 20 AND regexp_full_match(gold, '\W*(\\text\w*\W*)?([A-J]|(?i:yes|no|true|false))\W*');

-- A completion's messages, or null if it is a text.
CREATE MACRO turns_of(completion) AS CASE WHEN starts_with(completion, '[{') THEN TRY(json_transform(completion, '[{
    "role": "VARCHAR", "content": "VARCHAR", "reasoning_content": "VARCHAR", "thinking": "VARCHAR", "tool_calls": "VARCHAR"
}]')) END;
-- Its text. Tools' results count only `with_tools`.
CREATE MACRO text_of(completion, turns, with_tools) AS coalesce(array_to_string([
    concat(turn.reasoning_content, turn.thinking, turn.content, turn.tool_calls)
    FOR turn IN turns IF turn.role = 'assistant' OR (with_tools AND turn.role IS NOT NULL)
], E'\n'), completion);
-- Whether a prompt or a completion holds a text, taken literally and in any letter case.
-- A tool call's arguments and a message's parts are JSON, which escapes the text once or twice.
CREATE MACRO escaped(text) AS (to_json(text::VARCHAR)::VARCHAR)[2:-2];
CREATE MACRO mentions(value, text) AS regexp_matches(text_of(value, turns_of(value), true), concat_ws(
    '|', regexp_escape(text), regexp_escape(escaped(text)), regexp_escape(escaped(escaped(text)))
), 'i');
