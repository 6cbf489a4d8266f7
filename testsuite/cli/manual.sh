#!/bin/bash
# The manual against the programs.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

programs='ocount op-check-perfevents opannotate oparchive opcontrol operf opevents opgprof ophelp
	opimport opreport oprofiled optop'

test_each_page_has_every_option_of_its_program() {
	local program option
	for program in $programs; do
		{ "$program" --help 2>&1 || true; } | grep -oE '^ +(-., +)?--[a-z][a-z0-9-]*' | sed 's/.*--//' >options
		[ -s options ] || fail "$program --help lists no option"
		while read -r option; do
			grep -qE -- "(Fl|[|]) \\\\?-$option( |\$)" "$OP_SRCDIR/doc/man/$program.1" || fail "$program.1 lacks --$option"
		done <options
	done
}

test_oprofile_1_introduces_every_program() {
	local program
	for program in $programs; do
		expect_in "$OP_SRCDIR/doc/man/oprofile.1" "Xr $program 1"
	done
}

test_schemas_are_installed_where_oprofiles_clients_look() {
	MAKEFLAGS='' make -s -C "$OP_BUILDDIR" install-legacydocDATA DESTDIR="$PWD/root"
	expect_eq "$(find root -path '*/share/doc/oprofile/*' -printf '%f\n' | sort | paste -sd' ')" \
		"ophelp.xsd opreport.xsd"
}

test_pages_are_clean() {
	need_command mandoc
	# Whether a page that is referred to is installed is no fault of the page.
	{ mandoc -Tlint "$OP_SRCDIR"/doc/man/* || true; } | sed '/referenced manual not found/d' >complaints
	expect_eq "$(cat complaints)" ""
}

# The anchors that a Markdown viewer makes of a page's headings.
anchors() {
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_links_between_pages_lead_somewhere() {
	local page link file
	for page in "$OP_SRCDIR"/{README,HACKING}.md "$OP_SRCDIR"/doc/*.md; do
		while read -r link; do
			file=$page
			[[ $link == \#* ]] || file=$(dirname "$page")/${link%#*}
			[ -e "$file" ] || fail "$page links to $link"
			[[ $link != *\#* ]] || grep -qxF -e "${link#*#}" <(anchors "$file") || fail "$page links to $link"
		done < <(grep -oE '\]\([^):]+\)' "$page" | sed 's/^..//; s/.$//')
	done
}

test_the_tutorial_works_as_written() {
	need_sampling
	# shellcheck disable=SC2016 # Markdown's fences.
	sed -n '/^```sh$/,/^```$/{/^```/!p}' "$OP_SRCDIR/doc/tutorial.md" >tutorial
	run 0 bash -e -o pipefail tutorial
	expect_in stdout '4203 primes'
	expect_in stdout 'is_prime'
	expect_in stdout 'if (n % d == 0)'
	[ -s profile.html ]
	expect_in stdout sleeping
	grep -q 'Python functions are not shown' stderr || expect_in stdout shop.py:4
}

# completions WORD...: what bash offers for the last.
completions() {
	# shellcheck source=contrib/bash/reprofile.bash
	. "$OP_SRCDIR/contrib/bash/reprofile.bash"
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_reprofile "$1" "${*: -1}" "${*: -2:1}" || true
	echo "${COMPREPLY[*]}"
}

test_completion_offers_options_values_and_this_machines_events() {
	expect_eq "$(completions opreport --group)" --group-by
	expect_eq "$(completions opreport --group-by = image,sy)" image,symbol
	expect_eq "$(completions opreport --group-by time)" "time timestamp"
	expect_eq "$(completions operf -e PAGE_F)" PAGE_FAULTS
	expect_eq "$(completions opreport -e PAGE_F)" ""
	expect_eq "$(completions opreport -s sy)" symbol
	expect_eq "$(completions opreport --tree =)" callers
	expect_eq "$(completions opreport --tree '')" ""
	expect_eq "$(completions opreport state : sl)" sleeping
	expect_eq "$(completions operf --metrics = cpi,ipc)" cpi,ipc
	expect_eq "$(completions opevents im)" import
}

test_completion_is_installed_for_every_program() {
	local program
	# shellcheck source=contrib/bash/reprofile.bash
	. "$OP_SRCDIR/contrib/bash/reprofile.bash"
	for program in $programs; do
		complete -p "$program"
		grep -qE "^completed .* $program( |\$)" "$OP_SRCDIR/contrib/local.mk" || fail "no link for $program"
	done
}

test_packaging_md_has_each_capability_of_the_service() {
	local capability
	while read -r capability; do
		expect_in "$OP_SRCDIR/doc/packaging.md" "| \`$capability\` |"
	done < <(grep ^CapabilityBoundingSet "$OP_SRCDIR/contrib/systemd/reprofile.service.in" | grep -o 'CAP_[A-Z_]*')
}

run_tests
