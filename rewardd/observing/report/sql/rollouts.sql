-- Derives the tables that the report and the viewer query.
-- A path's training rows are one run, and its evaluation another.

-- TRL scores each reward in a call of its own, so several rows make one rollout. Two rows with one item and the same
-- specs are two rollouts. Services that shared a run are merged by time.
CREATE OR REPLACE TABLE links AS
WITH sourced AS (SELECT * FROM rows JOIN files USING (file)),
nearest AS (SELECT source, min(remoteness) AS training FROM sourced GROUP BY source),
numbered AS (
    SELECT row, item, total, is_cut, checker, 2 * source + (remoteness > training)::INTEGER AS run,
        row_number() OVER (PARTITION BY source ORDER BY CASE WHEN is_log THEN time END, row) - 1 AS position,
        row_number() OVER (PARTITION BY hash(source, remoteness, item, specs) ORDER BY row) AS repeat
    FROM sourced JOIN nearest USING (source)
)
SELECT row, run, position, total, is_cut, checker, CASE repeat WHEN 1 THEN item ELSE hash(item, repeat) END AS id,
    hash(run, id) AS rollout
FROM numbered;

-- A rollout is shown by the row whose reward best says whether it solved its prompt.
CREATE OR REPLACE TABLE ungrouped AS
SELECT rollout, id, run, position, row, joined.total, joined.is_cut, step, time, gold, is_choice, value, chars,
    checker, answer_key, coalesce(asked, label) AS asked, coalesce(label, asked) AS name
FROM (
    SELECT rollout, any_value(id) AS id, any_value(run) AS run, min(position) AS position,
        finite(sum(total)) AS total, bool_or(links.is_cut) AS is_cut,
        arg_min(row, coalesce(rank, 1e6::BIGINT) * 1e12::BIGINT + row) AS row
    FROM links LEFT JOIN meanings ON checker = outcome GROUP BY rollout
) AS joined JOIN rows USING (row);

-- A group is the rollouts of one prompt in one step. Prompts that differ only in their images have different golds.
-- Without steps, a gap of 8 usual ones ends a visit to a prompt, and a group has at most 16 rollouts.
-- Where nothing names the prompt, 4 or more neighbours with one gold are taken to share one.
CREATE OR REPLACE TABLE rollouts AS
WITH gaps AS (
    SELECT rollout, position, step, name, gold, is_choice, hash(run, step, name, gold) AS kin,
        position - lag(position) OVER (PARTITION BY kin ORDER BY position) AS gap
    FROM ungrouped WHERE step IS NULL OR name IS NULL
), visits AS (
    SELECT *, hash(kin, count(*) FILTER (gap > CASE WHEN name IS NULL THEN 1 ELSE 8 * usual END)
        OVER (PARTITION BY kin ORDER BY position ROWS UNBOUNDED PRECEDING)) AS visit
    FROM gaps JOIN (SELECT kin, quantile_disc(gap, 0.5) AS usual FROM gaps GROUP BY kin) USING (kin)
), guessed AS (
    SELECT rollout,
        CASE WHEN step IS NULL THEN hash(visit, place * ((size + 15) // 16) // size) ELSE visit END AS guess,
        size >= 4 AND gold IS NOT NULL AND NOT is_choice AS is_prompt
    FROM (SELECT *, row_number() OVER (PARTITION BY visit ORDER BY position) - 1 AS place FROM visits)
    JOIN (SELECT visit, count(*) AS size FROM visits GROUP BY visit) USING (visit)
)
SELECT ungrouped.* EXCLUDE (asked, name), coalesce(guess, hash(run, step, name, gold)) AS grp,
    CASE WHEN asked IS NOT NULL THEN hash(asked, gold) WHEN is_prompt THEN guess END AS prompt,
    CASE WHEN is_graded THEN solved END AS solved
FROM ungrouped LEFT JOIN guessed USING (rollout) LEFT JOIN meanings ON checker = outcome;
DROP TABLE ungrouped;

-- `x` is a group's step, or its first row in a run without steps. It is -1 where only other groups have steps.
-- A stretch is some neighbouring values of x. A run has at most 1,000, and stretch 0 is for x = -1.
CREATE OR REPLACE TABLE groups AS
WITH summed AS (
    SELECT grp, any_value(run) AS run, any_value(step) AS step, min(position) AS position, min(time) AS time,
        -- If a scattered group stood at its first row, large groups would all come early, and look like a trend.
        CASE WHEN max(position) - min(position) < 2 * count(*) THEN min(position) ELSE arg_min(position, rollout) END
            AS place,
       
        any_value(prompt) AS prompt, any_value(gold) AS gold, any_value(is_choice) AS is_choice, count(*) AS size,
        count(total) AS rewarded, avg(total) AS mean, sum(chars) AS chars, count(*) FILTER (is_cut) AS cut,
        CASE WHEN any_value(prompt) IS NOT NULL AND max(total) - min(total) > 1e-9
            THEN var_pop(total) * count(total) END AS squares,
        count(solved) AS tries, count(*) FILTER (solved) AS solved,
        count(*) FILTER (NOT solved AND answer_key > 0) AS wrong,
        arg_min(rollout, position) AS rollout, min(value) AS value,
        arg_min(checker, position) FILTER (solved IS NOT NULL) AS checker
    FROM rollouts GROUP BY grp
), placed AS (
    SELECT *,
        CASE WHEN run IN (SELECT run FROM summed WHERE step IS NOT NULL) THEN coalesce(step, -1) ELSE place END AS x
    FROM summed
), stretches AS (
    SELECT run, x, (count(*) OVER (PARTITION BY run) + 999) // 1000 AS width,
        1 + (row_number() OVER (PARTITION BY run ORDER BY x) - 1) // width AS stretch
    FROM (SELECT DISTINCT run, x FROM placed WHERE x >= 0)
)
SELECT placed.*, coalesce(stretch, 0) AS stretch FROM placed LEFT JOIN stretches USING (run, x);

-- An advantage is a rollout's summed rewards less its group's mean.
CREATE OR REPLACE VIEW placed_rollouts AS
SELECT rollouts.*, x, stretch, squares IS NOT NULL AS has_spread,
    CASE WHEN groups.prompt IS NOT NULL THEN total - mean END AS advantage
FROM rollouts JOIN groups USING (grp);

CREATE OR REPLACE TABLE scores AS
SELECT results.*, run, rollout, grp, total
FROM results JOIN (SELECT row, rollout FROM links) USING (row) JOIN rollouts USING (rollout);

-- How often each wrong answer was given in each group.
CREATE OR REPLACE TABLE mistakes AS
SELECT grp, answer_key, count(*) AS given, arg_min(rollout, position) AS rollout
FROM rollouts WHERE NOT solved AND answer_key > 0 GROUP BY ALL;

CREATE OR REPLACE TABLE prompts AS
SELECT run, prompt, sum(tries)::BIGINT AS tries, sum(solved)::BIGINT AS solved, sum(solved + wrong)::BIGINT AS answered,
    sum(size)::BIGINT AS size,
    min(position) AS position, arg_min(rollout, position) AS rollout, any_value(gold) AS gold,
    any_value(is_choice) AS is_choice
FROM groups WHERE prompt IS NOT NULL GROUP BY run, prompt;
