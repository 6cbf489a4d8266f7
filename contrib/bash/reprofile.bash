# shellcheck shell=bash
# Completion for Reprofile's commands. Options come from --help and events from ophelp, so both
# are those of the installed programs and of this CPU.

_reprofile_words() {
	local option=$1 program=$2
	case $option in
	-e | --event | --events) [[ $program == opreport || $program == opannotate ]] ||
		ophelp 2>/dev/null | sed -n 's/^\([[:alnum:]_]*\): (.*/\1/p' ;;
	--format) echo text xml json jsonl csv folded html pprof callgrind bolt llvm-sample stream ;;
	--group-by) echo image build-id symbol function line address app comm pid tgid tid cpu mode state cgroup container guest host time timestamp ;;
	--frames) echo all native language ;;
	--unwind) echo auto fp dwarf ;;
	--sampler) echo auto bpf rings ;;
	--separate) echo none lib kernel thread cpu all ;;
	--sort) echo sample image app-name symbol debug vma ;;
	--merge) echo cpu lib tid tgid unitmask all ;;
	--demangle) echo none normal smart ;;
	esac
}

_reprofile() {
	local program=${1##*/} word=$2 option=$3 words
	# Readline makes a word of the = in --option=value.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=
	if [[ $word == -* ]]; then
		words=$("$1" --help 2>&1 | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
	else
		words=$(_reprofile_words "$option" "$program")
	fi
	local listed=${word%"${word##*,}"}
	mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${word##*,}")
}

complete -o bashdefault -o default -F _reprofile ocount opannotate oparchive opcontrol operf \
	opevents opgprof ophelp opimport opreport optop
