#!/bin/bash
# --format=html. The checks that run inside the page are in testsuite/page/checks.js.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"

# check_page FUNCTION OPREPORT_ARG...
check_page() {
	need_command chromium
	opreport --format=html -o page.html "${@:2}"
	{
		echo '<script>'
		cat "$OP_SRCDIR/testsuite/page/checks.js"
		echo "check($1)</script>"
	} >>page.html
	browse page.html >dom
	expect_eq "$(sed -n 's/.*<title>\(.*\)<\/title>.*/\1/p' dom | head -n 1)" passed "the outcome"
}

make_hostile_profile() {
	from_folded profile <<-EOF
		main;$(printf 'caf\303\251 \377\342\200\250"') 1
		@comm <!--<script>
		main;</script> 2
		main;<img src=x onerror="document.title='hacked'"> 1
	EOF
}

test_only_the_busiest_processes_are_offered_one_by_one() {
	local pid
	for ((pid = 1; pid <= 600; pid++)); do
		printf '@tgid %d\nmain %d\n' $pid $pid
	done | from_folded profile
	run 0 opreport --format=html input:profile
	expect_eq "$(grep -o '"app ([0-9]*)"' stdout | wc -l)" 500 "the number of processes"
	expect_in stdout '"app (101)"'
	expect_in stdout '"app"'
}

test_the_page_is_one_file_and_names_stay_text() {
	make_hostile_profile
	run 0 opreport --format=html input:profile
	expect_eq "$(grep -o -i '</script' stdout | wc -l)" 2 "the number of closing tags"
	expect_not_in stdout '<img'
	expect_not_in stdout '<!--'
	expect_not_in stdout '://'
	sed -n '/application\/json/,/<\/script>/{s/.*json">//;s/<\/script>//;p}' stdout |
		jq -r '.functions.name[]' >names
	expect_in names '</script>'
	expect_in names 'café \xff'
}

test_a_browser_shows_markup_in_names_as_text() {
	make_hostile_profile
	check_page hostileNames input:profile
}

test_zoom_search_inversion_table_timeline_and_pickers() {
	from_folded profile <<-'EOF'
		@lost 25
		main;walk;walk;visit 40
		main;walk 10
		@second 3
		main;write 30
		@comm other
		@tgid 200
		[truncated];visit 20
		@event PAGE_FAULTS
		@clock 0
		@count 1
		main;touch 7
	EOF
	check_page controls input:profile
}

test_a_comparison_is_red_and_blue() {
	from_folded a <<<$'main;faster 1000\nmain;same 1000\nmain;slower 1000'
	from_folded b <<<$'main;faster 500\nmain;same 1030\nmain;slower 2000'
	check_page comparison '{' input:a '}' '{' input:b '}'
}

test_an_empty_profile_says_so() {
	from_folded profile </dev/null
	check_page empty input:profile
}

test_a_hundred_thousand_stacks() {
	need_command chromium
	seq -w 0 99999 | sed 's/./&;/g; s/\(.\);/f\1;/g; s/^/main;/; s/$/leaf 1/' |
		from_folded profile
	check_page manyStacks input:profile
}

run_tests
