# shellcheck shell=bash
# Shared by the tests of names: programs that a profile can tell apart, and ways to check on them.
# shellcheck source=lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

# build_color COLOR OUTPUT [FLAG...]: ratio.c, with functions COLOR_five, COLOR_three, COLOR_two.
# Different colors have their functions at the same addresses, so a wrong file gives wrong names.
build_color() {
	mkdir -p "$(dirname "$2")"
	build_workload ratio.c "$2" -DFIRST="$1_five" -DSECOND="$1_three" -DTHIRD="$1_two" "${@:3}"
}

build_library() {
	build_color "$1" "$2" -shared -fPIC -Dmain=run
}

# profile COMMAND...: record it into ./oprofile_data.
profile() {
	need_sampling
	run 0 timeout -k 10 60 operf -e TIMER:250000 "$@"
}

# expect_color COLOR [OPREPORT_ARG...]
expect_color() {
	expect_split "$1_five=50" "$1_three=30" "$1_two=20" -- "${@:2}"
}

# expect_percent LOW HIGH JQ_PART JQ_WHOLE [OPREPORT_ARG...]: conditions on image and symbol.
expect_percent() {
	opreport --format=json --group-by=image,symbol "${@:5}" >rows.json
	expect_between "$1" "$(jq "[.rows[] | select($4)] |
		100 * ([.[] | select($3) | .samples] | add // 0) / ([.[].samples] | add)" rows.json)" \
		"$2" "the share of $3 in $(head -c 1500 rows.json)"
}

# expect_colors COLOR COLOR [OPREPORT_ARG...]: both ran, equally long.
expect_colors() {
	expect_color "$1" "${@:3}"
	expect_color "$2" "${@:3}"
	expect_percent 40 60 ".symbol == \"$1_five\"" ".symbol == (\"$1_five\", \"$2_five\")" "${@:3}"
}

need_namespaces() {
	need_root
	unshare -mpf true || skip "cannot make namespaces"
}
