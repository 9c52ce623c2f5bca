-- Reads the rest of each line in `part`. The view `fields` has the columns that matter, whatever a file calls them.
INSERT INTO rows
WITH judged AS (
    -- A trainer gives an unavailable item a mean that the log does not have, so its rollout's total is not known.
    SELECT row, sum(weight * coalesce(reward, CASE status WHEN 'unavailable' THEN 'nan'::DOUBLE END)) AS total,
        bool_or(is_cut) AS says_cut, bit_xor(hash(path)) FILTER (len(path) = 1) AS specs,
        arg_min(outcome, rank) AS checker, arg_min_null(answer, rank) AS said, arg_min_null(reward, rank) AS reward
    FROM found JOIN meanings USING (outcome) GROUP BY row
), texts AS (
    SELECT fields.*, judged.* EXCLUDE (row), solved, is_silent, turns_of(completion) AS turns,
        text_of(completion, turns, false) AS text,
        nullif(golds[coalesce(gold_place, 1)], '') AS gold_text,
        CASE WHEN TRY_CAST(given_step AS BIGINT) BETWEEN 0 AND 1e15 THEN TRY_CAST(given_step AS BIGINT) END AS step
    FROM fields JOIN judged USING (row) LEFT JOIN meanings ON checker = outcome
), answered AS (
    -- A user's function seldom says which answer it read. Partial credit does not say that the answer is wrong.
    SELECT *, CASE WHEN said <> '' OR NOT is_silent OR gold_text IS NULL THEN said WHEN solved THEN gold_text
        WHEN reward <= 0 THEN nullif(marked_answer(right(text, 300)), gold_text) END AS answer
    FROM texts
)
SELECT row, file,
    -- Lines of version 0.2, and those of other programs, have no id.
    coalesce(TRY_CAST('0x' || item AS UBIGINT), hash(item, step, coalesce(label, prompt), completion)), specs,
    -- A dataset's own split may be called "test" and still be trained on, so the run's other rows decide.
    CASE WHEN split = 'eval' THEN 2 WHEN regexp_matches(split, '^(eval|val|test|dev|held.?out)', 'i') THEN 1 ELSE 0 END,
    step, epoch(TRY_CAST(time AS TIMESTAMP)), key_of(label), key_of(prompt), answer_key(gold_text),
    coalesce(is_choice(gold_text), false), left(nullif(value, ''), 100), coalesce(length(text), 0),
    coalesce(
        says_cut OR lower(ending) IN ('length', 'max_tokens') OR lower(truncated) = 'true'
        OR (starts_with(text, '<think>') AND NOT contains(text, '</think>') AND NOT contains(text, '</answer>'))
        -- A chat template's parser leaves an unfinished think block as a message with nothing else.
        OR (coalesce(turns[-1].reasoning_content, turns[-1].thinking) <> ''
            AND concat(turns[-1].content, turns[-1].tool_calls) = ''),
        false
    ),
    total, checker, left(bare(answer), 200), answer_key(answer)
FROM answered;
