# Examples that users copy and adapt.
clickhousedir = $(docdir)/clickhouse
dist_clickhouse_SCRIPTS = contrib/clickhouse/reprofile-load
dist_clickhouse_DATA =
dist_clickhouse_DATA += contrib/clickhouse/compare-builds.sql
dist_clickhouse_DATA += contrib/clickhouse/flame-graph.sql
dist_clickhouse_DATA += contrib/clickhouse/function-over-time.sql
dist_clickhouse_DATA += contrib/clickhouse/reprofile-load.service
dist_clickhouse_DATA += contrib/clickhouse/reprofile-load.timer
dist_clickhouse_DATA += contrib/clickhouse/schema.sql
dist_clickhouse_DATA += contrib/clickhouse/top-functions.sql
