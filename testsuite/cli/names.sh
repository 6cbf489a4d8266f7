#!/bin/bash
# A sample is named from the build that ran, whatever happens to the file.
# shellcheck source=names.bash
. "$(dirname "$0")/names.bash"

profile_red_then_blue() {
	build_color red app "$1"
	build_color blue blue "$1"
	profile sh -c "./app 0.3 && $2 && ./app 0.3"
}

# rebuilt_while_recording LINK_FLAG COMMAND: the command puts blue where red was.
rebuilt_while_recording() {
	build_color green green "$1"
	undisturbed 100 profile_red_then_blue "$@" # The recorder must get to red while it is there.
	expect_colors red blue
	expect_eq "$(opreport --format=json --group-by=image,build-id,symbol |
		jq -c '[.rows[] | select(.symbol == ("red_five", "blue_five")) | .image] | unique')" \
		"[\"$PWD/app\"]"
	cp green app
	expect_colors red blue
	rm app
	expect_colors red blue
}

test_a_binary_overwritten_in_place_is_two_images() {
	rebuilt_while_recording -Wl,--build-id "cp blue app"
	expect_eq "$(opreport --format=json --group-by=image,build-id |
		jq "[.rows[] | select(.image == \"$PWD/app\")] | length")" 2
}

test_a_binary_overwritten_in_place_without_a_build_id() {
	rebuilt_while_recording -Wl,--build-id=none "cp blue app"
}

test_a_replaced_binary() {
	rebuilt_while_recording -Wl,--build-id "mv blue app"
}

test_a_replaced_binary_without_a_build_id() {
	rebuilt_while_recording -Wl,--build-id=none "mv blue app"
}

# GNU ld can give such builds one id by itself.
test_builds_with_one_build_id_and_other_names() {
	rebuilt_while_recording -Wl,--build-id=0x0123456789abcdef "cp blue app"
	oparchive -o archive
	rm -r home/store
	expect_colors red blue archive:archive
	cp green app
	run 0 opreport -l
	expect_in stderr "$PWD/app: names are unverified"
}

test_a_binary_deleted_before_it_starts() {
	build_color red red
	build_color blue blue -Wl,--build-id=none
	profile sh -c 'exec 7<red 8<blue; rm red blue; /proc/self/fd/7 0.3; /proc/self/fd/8 0.3'
	expect_colors red blue
}

test_without_the_store_another_build_gives_no_names() {
	build_color red app
	profile ./app 0.2
	build_color blue app
	rm -r home/store
	run 0 opreport --format=json --group-by=image,symbol
	expect_in stderr "$PWD/app"
	expect_percent 100 100 '.symbol == null' ".image == \"$PWD/app\""
}

test_every_linker_with_and_without_pie() {
	local linker pie colors=()
	for linker in bfd gold lld; do
		need_command "ld.$linker"
		for pie in pie no-pie; do
			colors+=("${linker}_${pie/-/}")
			build_color "${colors[-1]}" "programs/${colors[-1]}" -fuse-ld=$linker -f$pie -$pie
		done
	done
	# shellcheck disable=SC2016 # For the inner shell.
	profile sh -c 'for program in programs/*; do $program 0.2; done'
	for color in "${colors[@]}"; do
		expect_color "$color"
	done
}

test_split_compressed_and_embedded_debug_information() {
	need_command xz
	build_color split split -Wl,--build-id=none
	objcopy --only-keep-debug split split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug split
	build_color packed packed -gz
	build_color mini mini
	objcopy --only-keep-debug mini table
	objcopy --strip-debug table
	xz table
	objcopy --strip-all --add-section .gnu_debugdata=table.xz mini
	profile sh -c './split 0.2; ./packed 0.2; ./mini 0.2'
	rm split packed mini
	for color in split packed mini; do
		expect_color $color
	done
	for color in split packed; do
		expect_between 1 "$(samples_where ".symbol == \"${color}_five\" and
			(.line // \"\" | test(\"ratio.c:\"))" --group-by=symbol,line)" 9999 "samples with a line"
	done
}

test_a_stripped_librarys_static_functions_wait_for_its_debug_file() {
	build_workload lifecycle.c lifecycle -pthread -ldl
	echo 'int small_exported(void) { return 1; }' >small.c
	cc -O1 -g -shared -fPIC -Wl,--build-id -Dmain=run -o lib.so small.c \
		"$OP_SRCDIR/testsuite/workloads/ratio.c"
	objcopy --only-keep-debug lib.so later.debug
	strip lib.so
	profile ./lifecycle reload ./lib.so
	expect_percent 95 100 '.symbol == null' ".image == \"$PWD/lib.so\""
	expect_not_in rows.json small_exported

	local id
	id=$(readelf -n lib.so | awk '/Build ID/ { print $3 }')
	install -D later.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	expect_color hot --root="$PWD/root"
}

test_debuginfod_serves_a_build_that_is_gone() {
	need_command debuginfod
	need_namespaces
	unshare -n true || skip "cannot make a network namespace"
	need_command ip
	build_color red served/app
	strip -o app served/app
	profile ./app 0.2
	rm -r app home/store
	expect_percent 100 100 '.symbol == null' ".image == \"$PWD/app\""

	# The server listens on every address, so it gets a network that has only loopback.
	unshare -n sh -c 'ip link set lo up && exec debuginfod -p 8002 -d :memory: -F served' >log 2>&1 &
	local server=$! program
	at_exit kill -KILL $server
	program=$(command -v opreport)
	opreport() {
		DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$(mktemp -d -p .) no_proxy='*' \
			nsenter -t $server -n "$program" "$@"
	}
	for _ in {1..100}; do
		grep -q 'started http server' log && opreport -l 2>&1 | grep red_five && break
		sleep 0.1
	done
	expect_color red
}

test_odd_paths_and_task_names_stay_intact() {
	build_workload lifecycle.c lifecycle -pthread -ldl
	local folder=$PWD/$'a b,{c})\n\xff' name=$'x) {y,z}\n\xfe'
	build_library red "$folder/lib.so"
	profile ./lifecycle rename "$name" "$folder/lib.so"
	rm -r "$folder"
	expect_color red "lib-image:${folder//,/\\,}/lib.so"
	expect_color red "comm:${name//,/\\,}"
	opreport --format=json --group-by=image,comm,symbol |
		jq -j '.rows[] | select(.symbol == "red_five") | .comm, "|", .image' >printed
	expect_eq "$(cat printed)" $'x) {y,z}\n\\xfe|'"$PWD"$'/a b,{c})\n\\xff/lib.so'
}

test_cut_and_garbled_files_cost_only_their_own_names() {
	build_workload lifecycle.c lifecycle -pthread -ldl
	build_library red cut.so
	build_library blue garbled.so
	build_library green whole.so
	truncate -s -200 cut.so
	# The section headers, which the loader does not read.
	head -c 1500 /dev/zero | tr '\0' '\377' |
		dd of=garbled.so bs=1 seek=$(($(stat -c %s garbled.so) - 1500)) conv=notrunc status=none
	profile ./lifecycle reload ./cut.so ./garbled.so ./whole.so
	expect_color green
	expect_percent 25 42 '.image | endswith("/cut.so")' ".image | startswith(\"$PWD\")"
	expect_percent 25 42 '.image | endswith("/garbled.so")' ".image | startswith(\"$PWD\")"
}

# The permissions of the store's copy of a file.
copy_mode() {
	find home/store -type f -exec cmp -s "$1" {} \; -printf %m
}

test_a_private_binary_stays_private_in_the_store() {
	umask 022
	build_color red public
	build_color blue private
	build_color green closed/app
	chmod 700 private closed
	chmod 755 .
	profile sh -c './public 0.1; ./private 0.1; closed/app 0.1'
	expect_eq "$(copy_mode private) $(copy_mode closed/app)" "600 600"
	[ -n "${TMPDIR-}" ] || expect_eq "$(copy_mode public)" 644
}

run_tests
