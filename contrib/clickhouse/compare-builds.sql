-- Each function's CPU seconds in two builds. Put their build-ids for OLD_BUILD and NEW_BUILD.
-- As in opreport, a change is significant beyond three standard deviations of sampling noise.
-- The figures are totals, so narrow the time or the hosts until both builds did the same work.
SELECT
    code.symbol AS symbol,
    sumIf(code.samples * period, code.build_id = 'OLD_BUILD') / 1e9 AS before,
    sumIf(code.samples * period, code.build_id = 'NEW_BUILD') / 1e9 AS after,
    round(100 * (after - before) / before, 1) AS change_percent,
    abs(after - before) > 3 * sqrt(sum(code.samples * pow(period / 1e9, 2))) AS significant
FROM reprofile.slices FINAL
ARRAY JOIN code
WHERE event = 'TIMER' AND code.build_id IN ('OLD_BUILD', 'NEW_BUILD')
GROUP BY symbol
ORDER BY abs(after - before) DESC
LIMIT 50;
