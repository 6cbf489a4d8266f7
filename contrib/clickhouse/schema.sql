-- Run on every server. "reprofile" is also the name of a cluster in <remote_servers>.

CREATE DATABASE IF NOT EXISTS reprofile;

-- A row is all that one host sampled of one event in one time slice. Loading a slice again replaces
-- it whole, even if its functions have since been given other names. Read with FINAL.
CREATE TABLE IF NOT EXISTS reprofile.slices_local
(
    host String,
    event String,
    time DateTime,
    period UInt64, -- Events per sample; nanoseconds for TIMER.
    code Nested
    (
        comm String,
        container String,
        image String,
        build_id String,
        symbol String, -- Like the others, empty where it is not known.
        samples UInt64
    )
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (event, time, host);

-- A host always goes to the same shard, since rows are replaced only within a shard.
CREATE TABLE IF NOT EXISTS reprofile.slices AS reprofile.slices_local
ENGINE = Distributed(reprofile, reprofile, slices_local, cityHash64(host));
