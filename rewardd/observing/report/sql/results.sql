-- Reads the results in the view `part`, which has some of the lines.
CREATE OR REPLACE TABLE found AS
WITH RECURSIVE parsed AS (
    -- Another program may write a bare number in place of a result.
    SELECT row, rewards,
        CASE WHEN len([1 FOR result IN map_values(rewards) IF result.status IS NULL AND result.reward IS NULL]) > 0
            THEN map_values(json_transform(line, '{"rewards": "MAP(VARCHAR, DOUBLE)"}').rewards)
        END AS numbers
    FROM (SELECT *, json_transform(line, '{"rewards": "MAP(VARCHAR, stored_result)"}').rewards AS rewards FROM part)
), nested AS (
    SELECT row, [spec] AS path, place, result, coalesce(result.reward, number) AS given, '' AS outer_case
    FROM (
        SELECT row, unnest(map_keys(rewards)) AS spec, unnest(map_values(rewards)) AS result,
            unnest(numbers) AS number, generate_subscripts(map_keys(rewards), 1) AS place
        FROM parsed
    )
    UNION ALL
    SELECT row, list_append(path, regexp_replace(spec, '#\d+$', '')), place, result, result.reward, outer_case
    FROM (
        SELECT row, path, outer_case, unnest(map_keys(parts)) AS spec, unnest(map_values(parts)) AS result,
            generate_subscripts(map_keys(parts), 1) AS place
        FROM (
            SELECT row, path, coalesce(nullif(result."case", ''), outer_case) AS outer_case,
                json_transform(result.parts, '"MAP(VARCHAR, stored_result)"') AS parts
            FROM nested WHERE result.parts IS NOT NULL AND len(path) < 32
        )
    )
)
SELECT row, path, place, outer_case, finite(given) AS reward, coalesce(result.status, 'ok') AS status,
    coalesce(result."case", '') AS own_case, coalesce(result.parts <> '{}', false) AS has_parts,
    result.correct AS correct, result.role AS role, finite(result.floor) AS floor, result.gold_column AS gold_column,
    coalesce(result.correct, status = 'ok' AND coalesce(result.extras.acc, given) >= 1, false) AS solved,
    -- A user's function gives no reason, so its detail without the values stands in.
    coalesce(
        nullif(result.reason, ''),
        regexp_replace(split_part(result.detail, ' (', 1), '\d+(\.\d+)?', 'N', 'g'),
        ''
    ) AS phrase,
    CASE WHEN len(path) = 1 THEN result.answer END AS answer, result.extras.criteria AS criteria,
    hash(path, outer_case, own_case, status, has_parts, correct, solved, role, floor, gold_column,
        sign(reward), reward <= floor) AS kind,
    hash(kind, phrase) AS outcome
FROM nested WHERE given IS NOT NULL OR result.status IS NOT NULL;

-- A function may give every item a detail of its own, and there must not be as many outcomes.
UPDATE found SET phrase = 'others', outcome = kind
WHERE phrase NOT IN (SELECT phrase FROM found GROUP BY phrase ORDER BY count(*) DESC, phrase LIMIT 256);

INSERT INTO results SELECT row, outcome, reward FROM found;
INSERT INTO criteria
SELECT row, spec, left(entry.criterion, 500), entry.points, entry.met = (entry.points < 0)
FROM (SELECT row, path[-1] AS spec, unnest(criteria) AS entry FROM found WHERE NOT has_parts)
WHERE entry.criterion IS NOT NULL;

SELECT outcome, path, status, outer_case, own_case, has_parts, reward, phrase, correct, solved, role, floor,
    gold_column
FROM found SEMI JOIN (SELECT outcome, min(row) AS row FROM found GROUP BY outcome) USING (outcome, row)
ORDER BY row, place;
