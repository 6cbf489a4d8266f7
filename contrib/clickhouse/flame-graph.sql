-- The fleet's stacks in the last day, as opreport --format=folded prints them. Narrow the WHERE.
-- Events are never added together: where several are selected, each gets a root of its own.
SELECT concat(if(events > 1, concat(root, ';'), ''), path, ' ', toString(figure)) AS line
FROM
(
    SELECT uniqExact(spec) AS events, groupArray(spec) AS roots, groupArray(frames) AS paths,
        groupArray(amount) AS figures
    FROM
    (
        SELECT spec, stack.frames AS frames, sum(intDiv(stack.weight, period)) AS amount
        FROM reprofile.stacks FINAL
        ARRAY JOIN stack
        WHERE time >= now() - 86400
        GROUP BY spec, frames
    )
)
ARRAY JOIN roots AS root, paths AS path, figures AS figure
ORDER BY line
FORMAT TabSeparatedRaw;
