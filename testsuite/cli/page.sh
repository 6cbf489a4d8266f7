#!/bin/bash
# The HTML page in real browsers. This file makes the pages; the tests are in testsuite/page/tests.js.
# shellcheck source=testsuite/cli/lib.bash
. "$(dirname "$0")/lib.bash"
set -e -o pipefail

skip_all() {
	echo "1..0 # SKIP needs $1"
	exit 0
}

export NODE_PATH=/usr/share/nodejs
for program in node chromium chromedriver; do
	command -v $program >/dev/null || skip_all $program
done
node -e 'require("ws")' 2>/dev/null || skip_all node-ws
command -v firefox-esr >/dev/null || export NO_FIREFOX='needs firefox-esr'

cd "$SUITE_DIR"
export HOME=$PWD/home OPROFILE_CACHE_DIR=$PWD/home/store TMPDIR=$PWD
mkdir home

# write_page NAME OPREPORT_ARG...
write_page() {
	opreport --format=html -o "$1.html" "${@:2}" 2>log || fail "$(cat log)"
}

# page NAME: from folded stacks.
page() {
	from_folded "$1"
	write_page "$1" "input:$1"
}

page plain <<-'EOF'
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
	main;touch 2
	@comm app
	@tgid 100
	main;touch 7
EOF

page names <<-'EOF'
	main;[cc1+0x1a2b0] 10
	main;operator() 20
	main;read 30
	main;read_all 40
EOF

page wall <<-'EOF'
	@event WALL
	@weight 2000000000
	main;compute 2000
	@weight 1000000000
	@state runnable
	main;compute 10
	@state disk
	main;flush 900
	@state sleeping
	@weight 6000000000
	main;nap 1
	@event TIMER
	@state running
	@weight 0
	main;compute 5
EOF

page hostile <<-'EOF'
	main;plain 1
	@comm <!--<script>
	main;</script> 2
	main;<img src=x onerror="document.title='hacked'"> 1
EOF

page twins <<<$'main 3\n@count 2000000\nmain 4'
page empty </dev/null
page deep <<<"$(seq -f 'f%g' -s ';' 100);leaf 1"
seq -w 0 99999 | sed 's/./&;/g; s/\(.\);/f\1;/g; s/^/main;/; s/$/leaf 1/' | page many

# As operf -e TIMER:1000000,PAGE_FAULTS:1 stores them.
page recorded <<<$'@event PAGE_FAULTS\n@clock 0\nmain 90\n@event TIMER\n@clock 1\nmain 1'

# More rows of noise than the table shows at first could bury an improvement.
from_folded old <<-EOF
	main;doubled 200
	main;faster 10000
	$(seq -f 'main;noise%g 1' 150)
	main;same 10000
	@second 1
	main;slower 10000
EOF
from_folded new <<-EOF
	main;added 100
	main;doubled 400
	main;faster 4000
	$(seq -f 'main;noise%g 2' 150)
	main;same 10030
	@second 1
	main;slower 10000
	@second 3
	main;slower 5000
EOF
write_page comparison '{' input:old '}' '{' input:new '}'
write_page runs --runs '{' input:old,old '}' '{' input:new,new,new '}'

printf '%s\n' '// A line before.' 'int sum(int a, int b)' '	{ return a < b ? a + b : 0; } // </script>' >sum.c
cc -g -shared -fPIC -Wl,--build-id -o libsum.so sum.c
echo "clock=1 stack=$PWD/libsum.so@0x$(nm libsum.so | awk '$3 == "sum" { print $1 }') samples=5" |
	"$OP_BUILDDIR/testsuite/bin/make-profile" source
write_page source --source input:source

node "$OP_SRCDIR/testsuite/page/run.js" "$PWD"
