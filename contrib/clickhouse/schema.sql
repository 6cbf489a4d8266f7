-- Run on every server. "reprofile" is also the name of a cluster in <remote_servers>.

CREATE DATABASE IF NOT EXISTS reprofile;

-- A row is all that one host sampled of one event in one time slice. Loading a slice again replaces
-- it whole, even if its functions have since been given other names. Read with FINAL.
CREATE TABLE IF NOT EXISTS reprofile.slices_local
(
    host String,
    event String, -- Its name; or its spec, as in stacks, where the name would mix two events.
    time DateTime,
    period UInt64, -- Events per sample; nanoseconds for TIMER. Where samples differ, their mean.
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

-- The same seconds by stack, with exact weights. Read it with FINAL too.
CREATE TABLE IF NOT EXISTS reprofile.stacks_local
(
    host String,
    event String,
    spec String, -- NAME:COUNT[:MASK[:KERNEL:USER]], which tells events of one name apart.
    time DateTime,
    period UInt64, -- The weight of a sample, or 1 where samples differ.
    stack Nested
    (
        comm String,
        container String,
        state String, -- "running", unless the event is WALL.
        frames String, -- Outermost first, with semicolons between them.
        weight UInt64 -- Events; nanoseconds for TIMER and WALL.
    )
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (event, spec, time, host);

CREATE TABLE IF NOT EXISTS reprofile.stacks AS reprofile.stacks_local
ENGINE = Distributed(reprofile, reprofile, stacks_local, cityHash64(host));
