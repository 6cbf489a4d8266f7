#!/bin/bash
# Recordings made by perf on other machines, against the counts that are known for them.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

# Where a recording has no usable kernel map, its kernel samples may be called either name.
kernel_may_be_unknown='simpleperf-x86.data'

# add_up: lines of tab-separated keys and a count, with equal keys added together and zeros dropped.
add_up() {
	awk -F'\t' -v OFS='\t' '{ n = $NF; $NF = ""; sum[$0] += n }
		END { for (key in sum) if (sum[key]) print key sum[key] }' | sort
}

counts_by_image() {
	opreport --format=json --group-by=image "$1" | jq -r '
		(.events[] | [.name, "*", .samples]),
		(.rows[] | [.event, (.image | sub(".*/"; "") | sub("^\\[kernel]$"; "[kernel.kallsyms]")), .samples])
		| @tsv' | add_up
}

test_public_recordings_give_their_counts_by_image() {
	need_corpus perf-data/expected.tsv
	local file dir=$CORPUS_DIR/perf-data checked=0
	for file in $(tail -n +2 "$dir/expected.tsv" | cut -f1 | sort -u); do
		awk -F'\t' -v file="$file" '$1 == file' "$dir/expected.tsv" | cut -f2- >rows
		[[ $kernel_may_be_unknown != *"$file"* ]] || sed -i 's/\[unknown]/[kernel.kallsyms]/' rows
		add_up <rows >want
		counts_by_image "input:$dir/$file" | diff want - || fail "$file"
		# shellcheck disable=SC2002 # It must be a real pipe.
		cat "$dir/$file" | counts_by_image input:- | diff want - || fail "$file, through a pipe"
		checked=$((checked + 1))
	done
	expect_between 28 "$checked" 1000 "the number of files"
}

# The periods of instructions and cycles, as perf script adds them up.
test_ipc_is_the_ratio_of_two_events_periods() {
	need_corpus perf-data/six-events-3.8.pipe.data
	opreport --format=json --metrics=ipc "input:$CORPUS_DIR/perf-data/six-events-3.8.pipe.data" >report
	expect_between 0.99999 "$(jq '.rows[] | select(.image | endswith("/chrome")) |
		.ipc / (549048441 / 440057446)' report)" 1.00001 "chrome's ipc, to the right one"
}

# report_on CASE OPTION...: opreport, with all that the case supplies.
report_on() {
	local dir=$CORPUS_DIR/recordings/$1 file options=()
	[ ! -d "$dir/root" ] || options+=(--root="$dir/root" --image-path=/)
	[ ! -f "$dir/kallsyms" ] || options+=(--kallsyms="$dir/kallsyms")
	if [ -f "$dir/kallsyms.xz" ]; then
		xz -dc "$dir/kallsyms.xz" >kallsyms
		options+=(--kallsyms=kallsyms)
	fi
	for file in "$dir"/vdso*.so; do
		[ ! -f "$file" ] || options+=(--vdso="$file")
	done
	file=$dir/root/opt/demo/bin/guest.kallsyms
	[ ! -f "$file" ] || options+=(--guest-kallsyms="$file")
	opreport "${options[@]}" "${@:2}" "input:$(echo "$dir"/perf.[dp][ai]*)" 2>stderr
}

# blur CASE: rows of image, symbol and samples, without the names that the case cannot check.
blur() {
	awk -F'\t' -v OFS='\t' -v name="$1" '
		NR == FNR { if ($2 == "*") unchecked[$1]; next }
		{ if ($1 in unchecked || $1 == "[guest-user]") $2 = "*"
		  if ($1 == "[guest-kernel]" && $2 !~ /hot|guest/) $2 = "*"
		  if (name == "x86-containers" && $1 ~ /bin\/app$/) $2 = "*"
		  print }' "$CORPUS_DIR/recordings/$1/expected.tsv" - | add_up
}

test_recordings_give_their_counts_by_function() {
	need_corpus recordings
	need_command xz
	local dir name checked=0
	for dir in "$CORPUS_DIR"/recordings/*/; do
		name=$(basename "$dir")
		tail -n +2 "$dir/expected.tsv" | cut -f1-3 | blur "$name" |
			sed -E 's,^/containers/[a-z]+,,; s,^vdso32.so,[vdso32],; s,^vdso64.so,[vdso],
				s,^[^\t]*/([a-z_]+)\.ko\t,[\1]\t,' | add_up >want
		report_on "$name" --format=json --group-by=image,symbol | jq -r '.rows[] |
			[(.image | sub("^\\[kernel]$"; "[kernel.kallsyms]")), .symbol // "[unknown]", .samples] | @tsv' |
			blur "$name" | diff want - || fail "$name"
		checked=$((checked + 1))
	done
	expect_between 19 "$checked" 1000 "the number of cases"
}

test_two_programs_at_one_path_stay_apart_and_unnamed_without_build_ids() {
	need_corpus recordings/x86-containers
	report_on x86-containers --format=json --group-by=container,symbol image:/opt/demo/bin/app \
		lib-image:/opt/demo/bin/app >report
	expect_eq "$(jq -c '[.rows[] | [(.container | startswith("mnt:")), .symbol]]' report)" \
		'[[true,null],[true,null]]'
}

test_recordings_give_their_stacks() {
	need_corpus recordings
	need_command xz
	local file name stack samples
	for file in "$CORPUS_DIR"/recordings/*/expected-stacks.tsv; do
		name=$(basename "$(dirname "$file")")
		: >folded
		for event in $(report_on "$name" --format=json | jq -r '.events[] | select(.samples > 0).name'); do
			report_on "$name" --format=folded "event:$event" >>folded
		done
		# The cases have no libc, but this machine may have the same build's debug file.
		sed -E 's/^\[truncated];//; s/^__libc_start_call_main;/[libc.so.6];/; s/ ([0-9]+)$/\t\1/' folded | add_up >stacks
		while IFS=$'\t' read -r stack samples; do
			# Where a chain runs into something that is no code, we call it truncated.
			grep -qxF "${stack#"[unknown];"}	$samples" stacks || fail "$name lacks $stack $samples: $(head -n 30 stacks)"
		done < <(tail -n +2 "$file")
	done
}

run_tests
