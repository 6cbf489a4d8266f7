# shellcheck shell=bash
# Completion for Reprofile's commands. Options come from --help, and events and metrics from ophelp,
# so they are those of the installed programs and of this CPU.

# _reprofile_values OPTION PROGRAM: the values that the option takes, where they are a fixed set.
_reprofile_values() {
	local option=$1 program=$2
	if [[ $option == -[[:alpha:]] ]]; then # A letter means different things in different programs.
		option=$("$program" --help 2>&1 | sed -n "s/^ *$option, *\(--[a-z-]*\).*/\1/p")
	fi
	case $option in
	--event | --events | --check-events) ophelp 2>/dev/null | sed -n 's/^\([[:alnum:]_]*\): (.*/\1/p' ;;
	--metrics) ophelp --metrics 2>/dev/null | sed -n '2,$s/^\([[:alnum:]_.]*\):.*/\1/p' ;;
	--format) echo text xml json jsonl csv folded html pprof callgrind bolt llvm-sample stream ;;
	--group-by) echo image build-id symbol function line address app comm pid tgid tid cpu mode state cgroup container guest host time timestamp ;;
	--frames) echo all native language ;;
	--unwind) echo auto fp dwarf ;;
	--sampler) echo auto bpf rings ;;
	--separate) echo none lib kernel thread cpu all ;;
	--sort) echo sample image app-name symbol debug vma ;;
	--merge) echo cpu lib tid tgid unitmask all ;;
	--demangle) echo none normal smart ;;
	--workload) echo loop guesses chase split ;;
	--tree=) echo callers ;;
	state:) echo running runnable sleeping disk stopped ;;
	mode:) echo user kernel guest-user guest-kernel hypervisor ;;
	esac
}

_reprofile() {
	local program=$1 word=$2 before=$3 name='' words
	# Readline makes a word of the = in --option=value, and of the : in tag:value.
	if [[ ${COMP_WORDS[COMP_CWORD]} == [=:] ]]; then
		name=${COMP_WORDS[COMP_CWORD - 1]} before=${COMP_WORDS[COMP_CWORD]} word=
	elif [[ $before == [=:] ]]; then
		name=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if [[ $word == -* ]]; then
		words=$("$program" --help 2>&1 | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
	elif [[ $before == : || $name$before == --tree= ]]; then
		words=$(_reprofile_values "$name$before" "$program")
	elif [[ $before == = ]]; then
		words=$(_reprofile_values "$name" "$program")
	elif [[ ${program##*/} == opevents && $COMP_CWORD == 1 ]]; then
		words='lint import'
	else
		words=$(_reprofile_values "$before" "$program")
	fi
	local listed=${word%"${word##*,}"}
	mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${word##*,}")
}

complete -o bashdefault -o default -F _reprofile ocount op-check-perfevents opannotate oparchive \
	opcontrol operf opevents opgprof ophelp opimport opreport oprofiled optop
