-- How many CPUs one function kept busy, minute by minute. Put its name for FUNCTION.
SELECT
    toStartOfMinute(time) AS minute,
    sum(code.samples) AS samples,
    round(sum(code.samples * period) / 60e9, 3) AS cpus
FROM reprofile.slices FINAL
ARRAY JOIN code
WHERE event = 'TIMER' AND time >= now() - 86400 AND code.symbol = 'FUNCTION'
GROUP BY minute
ORDER BY minute;
