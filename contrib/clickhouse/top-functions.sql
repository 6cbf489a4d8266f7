-- Where the fleet's CPU time went in the last day.
SELECT
    code.symbol AS symbol,
    code.image AS image,
    sum(code.samples) AS samples,
    round(sum(code.samples * period) / 1e9, 2) AS cpu_seconds,
    uniqExact(host) AS hosts
FROM reprofile.slices FINAL
ARRAY JOIN code
WHERE event = 'TIMER' AND time >= now() - 86400
GROUP BY symbol, image
ORDER BY cpu_seconds DESC, samples DESC
LIMIT 50;
