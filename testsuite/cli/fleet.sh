#!/bin/bash
# Many hosts' streams, merged by opreport and loaded into ClickHouse.
# The ClickHouse tests start two servers, and so run only with TEST_CLICKHOUSE=1.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

CONTRIB=$OP_SRCDIR/contrib/clickhouse
HOSTS=(web1 web2 "db'1\\")
NOW=$(($(date +%s) - 1700000000)) # As make-profile counts seconds.

# Each host has 30 + 3N samples from an hour ago, and 5 that are still settling.
make_hosts() {
	local n
	for n in 0 1 2; do
		from_folded "host$n" <<-EOF
			@host ${HOSTS[n]}
			@second $((NOW - 3600))
			main;serve $((10 + n))
			main;it's "odd" $((10 + n))
			@second $((NOW - 3500))
			main;serve $((10 + n))
			@second $NOW
			main;serve 5
		EOF
	done
}

test_streams_merge_and_group_by_host() {
	make_hosts
	expect_eq "$(samples_where '.host == "web2"' --group-by=host input:host0,host1,host2)" 38
	expect_eq "$(cat host? | samples_where true input:-)" 114
}

# start_shard N: its HTTP port is PORT + N, and its native one PORT + 10 + N.
start_shard() {
	local dir=$PWD/shard$1
	mkdir "$dir"
	cat >"$dir/config.xml" <<-EOF
		<yandex>
		<logger><level>information</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host>
		<http_port>$((PORT + $1))</http_port><tcp_port>$((PORT + 10 + $1))</tcp_port>
		<path>$dir/</path><mark_cache_size>5368709120</mark_cache_size>
		<users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota></default></users>
		<remote_servers><reprofile>
		<shard><replica><host>127.0.0.1</host><port>$((PORT + 10))</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>$((PORT + 11))</port></replica></shard>
		</reprofile></remote_servers>
		</yandex>
	EOF
	clickhouse-server --config-file="$dir/config.xml" >"$dir/log" 2>&1 &
	at_exit wait $!
	at_exit kill $!
	# The ports were chosen at random: make sure that it is this server that got them.
	for _ in {1..300}; do
		! grep -qs 'Ready for connections' "$dir/log" || break
		kill -0 $! || fail "$(cat "$dir/log")"
		sleep 0.1
	done
	expect_in "$dir/log" 'Ready for connections'
	clickhouse-client --host 127.0.0.1 --port $((PORT + 10 + $1)) --multiquery <"$CONTRIB/schema.sql"
}

# sql SHARD: the query is on standard input.
sql() {
	curl -sS --noproxy '*' --data-binary @- "http://127.0.0.1:$((PORT + $1))/"
}

expect_totals() {
	expect_eq "$(sql 1 <<<'SELECT host, code.symbol, toUInt32(sum(code.samples))
		FROM reprofile.slices FINAL ARRAY JOIN code GROUP BY host, code.symbol FORMAT JSONCompact' |
		jq -c '.data | sort')" \
		"$(opreport --format=json --group-by=host,symbol "$@" |
			jq -c '[.rows[] | [.host, .symbol, .samples]] | sort')"
}

expect_flame_graph() {
	opreport --format=folded "$@" 2>/dev/null | sort >want
	[ -s want ]
	sql 0 <"$CONTRIB/flame-graph.sql" | diff want -
}

start_cluster() {
	[ -n "${TEST_CLICKHOUSE-}" ] || skip "set TEST_CLICKHOUSE=1 to start two ClickHouse servers"
	need_command clickhouse-server clickhouse-client curl
	PORT=$((20000 + RANDOM % 10000))
	export CLICKHOUSE_URL=http://127.0.0.1:$PORT no_proxy=127.0.0.1 REPROFILE_SETTLE=1800
	start_shard 0
	start_shard 1
}

test_clickhouse_has_opreports_totals_however_often_it_is_loaded() {
	start_cluster
	local n all=input:host0,host1,host2
	for n in 0 1; do # Each shard gets at least one host.
		HOSTS[n]=$(sql $n <<<"SELECT concat('web', toString(number)) AS name FROM numbers(100)
			WHERE cityHash64(name) % 2 = $n LIMIT 1")
	done
	make_hosts

	for n in 0 1 2 0 1 2; do
		"$CONTRIB/reprofile-load" "input:host$n"
	done
	expect_totals "$all" time:..3000
	expect_flame_graph "$all" time:..3000
	"$CONTRIB/reprofile-load" --finished "$all"
	expect_totals "$all"
	REPROFILE_BATCH=4 "$CONTRIB/reprofile-load" --finished --again "$all"
	expect_totals "$all"
	expect_flame_graph "$all"
	for n in 0 1; do
		expect_between 1 "$(sql $n <<<'SELECT uniqExact(host) FROM reprofile.slices_local')" 2
	done

	expect_eq "$(sql 0 <"$CONTRIB/top-functions.sql" | head -n 1 | cut -f 1,3,5)" $'serve\t81\t3'
	expect_eq "$(sed s/FUNCTION/serve/ "$CONTRIB/function-over-time.sql" | sql 0 | cut -f 2 | xargs)" \
		'33 33 15'
	sql 0 <<<"INSERT INTO reprofile.slices_local VALUES ('h', 'TIMER', now(), 1000000, ['', ''],
		['', ''], ['', ''], ['OLD_BUILD', 'NEW_BUILD'], ['f', 'f'], [1000, 2000])"
	expect_eq "$(sql 0 <"$CONTRIB/compare-builds.sql")" $'f\t1\t2\t100\t1'

	sql 0 <<<'DROP TABLE reprofile.stacks' # As in a cluster that an earlier release set up.
	run 0 "$CONTRIB/reprofile-load" --again "$all" time:..50
	expect_in stderr "run schema.sql again"
	expect_eq "$(grep -c ': 1 rows loaded' stdout)" 3

	sql 0 <<<'DROP TABLE reprofile.slices'
	run 1 "$CONTRIB/reprofile-load" "$all"
	expect_in stderr "ClickHouse answered"
}

test_clickhouse_keeps_weights_and_events_of_one_name_apart() {
	start_cluster
	from_folded mixed <<-EOF
		@host a;b
		@second $((NOW - 3600))
		main;alone 3
		@second $((NOW - 3500))
		main;back\\slash (int, char) 4
		[truncated];cut 1
		@count 2000000
		main;coarse 5
		@second $((NOW - 3400))
		main;later 6
		@event WALL
		@weight 7000000001
		main;compute 2
		@state sleeping
		main;nap 1
		@event LOADS
		@clock 0
		@weight 0
		@state running
		@mask 1
		main;hit 7
		@second $((NOW - 3300))
		@mask 26
		main;miss 8
	EOF
	"$CONTRIB/reprofile-load" input:mixed
	expect_flame_graph input:mixed
	REPROFILE_BATCH=1 "$CONTRIB/reprofile-load" --again input:mixed
	expect_flame_graph input:mixed
	expect_eq "$(sql 0 <<<"SELECT stack.state, stack.weight FROM reprofile.stacks FINAL ARRAY JOIN stack
		WHERE event = 'WALL' ORDER BY stack.state" | xargs)" 'running 7000000001 sleeping 7000000001'
	sql 0 <<<'SELECT event, period, sum(code.samples) FROM reprofile.slices FINAL ARRAY JOIN code
		GROUP BY time, event, period ORDER BY time, event' | diff - <(tr ' ' '\t' <<-EOF
			TIMER 1000000 3
			TIMER:1000000 1000000 5
			TIMER:2000000 2000000 5
			LOADS:2000000:0x1 2000000 7
			TIMER 2000000 6
			WALL 4666666667 3
			LOADS:2000000:0x1a 2000000 8
		EOF
		)
}

run_tests
