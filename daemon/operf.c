// operf: profile a command, a process or the whole system, in the foreground.
#include "daemon/operf/foreground.h"
#include "libop/base/text.h"

// clang-format off
static const char *const released_options[] = {
	/* OProfile's */
	"system-wide", "pid", "events", "callgraph", "separate-thread", "separate-cpu",
	"session-dir", "append", "vmlinux", "lazy-conversion", "verbose", "",
	/* Reprofile 0.1's */
	"stream", "unwind", "stack-size", "cgroup", "slice", "max-size", NULL,
};
// clang-format on

static struct op_error *check_verbose(const struct op_strings *lists)
{
	static const char *const levels[] = { "debug", "record", "convert", "misc",
					      "sfile", "arcs",	 "all" };
	op_autostrings struct op_strings given = { 0 };
	op_each(list, lists)
		op_text_split(*list, ',', &given);
	op_each(level, &given) {
		bool known = false;
		for (size_t i = 0; i < OP_ARRAY_LEN(levels); i++)
			known |= op_streq(*level, levels[i]);
		if (!known)
			return op_error_new(
				"--verbose=%s: expected debug, record, convert, misc, sfile, arcs or all",
				*level);
	}
	return NULL;
}

static struct op_error *run(int argc, const char **argv)
{
	struct op_foreground_options opts = { 0 };
	op_autostrings struct op_strings events = { 0 };
	op_autostrings struct op_strings metrics = { 0 };
	op_autostrings struct op_strings verbose = { 0 };
	op_autostrings struct op_strings pids = { 0 };
	int lazy = 0;
	const struct poptOption table[] = {
		{ "system-wide", 's', POPT_ARG_NONE, &opts.system_wide, 0,
		  "profile every process, until interrupted", NULL },
		{ "pid", 'p', POPT_ARG_ARGV, &pids, 0, "profile running processes, until they end",
		  "PID,..." },
		{ "children", 0, POPT_ARG_NONE, &opts.children, 0,
		  "with --pid: their running descendants too", NULL },
		{ "duration", 0, POPT_ARG_STRING, &opts.duration, 0, "stop after this long",
		  "SECONDS" },
		{ "events", 'e', POPT_ARG_ARGV, &events, 0, "events to sample (see ophelp)",
		  "NAME:COUNT[:MASK[:KERNEL[:USER]]],..." },
		{ "metrics", 0, POPT_ARG_ARGV, &metrics, 0,
		  "sample what these need, for opreport --metrics", "NAME|GROUP|NAME=FORMULA,..." },
		{ "callgraph", 'g', POPT_ARG_NONE, &opts.callgraph, 0, "record whole stacks",
		  NULL },
		{ "wall", 0, POPT_ARG_NONE, &opts.wall, 0,
		  "record waiting too: all of each thread's time, with stacks", NULL },
		{ "separate-thread", 't', POPT_ARG_NONE, &opts.separate_thread, 0,
		  "report each thread apart by default", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &opts.separate_cpu, 0,
		  "report each CPU apart by default", NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &opts.session_dir, 0,
		  "where to store the profile (default: ./oprofile_data)", "DIR" },
		{ "append", 'a', POPT_ARG_NONE, &opts.append, 0, "add to the current profile",
		  NULL },
		{ "vmlinux", 'k', POPT_ARG_STRING, &opts.vmlinux, 0,
		  "the kernel's image, for lines and annotation", "FILE" },
		{ "lazy-conversion", 'l', POPT_ARG_NONE, &lazy, 0,
		  "accepted; there is no conversion to put off", NULL },
		{ "verbose", 'V', POPT_ARG_ARGV, &verbose, 0,
		  "print the recorder's statistics at the end", "LIST" },
		{ "stream", 0, POPT_ARG_STRING, &opts.stream, 0,
		  "write the profile there, not to a session; - is stdout", "FILE" },
		OP_RECORDING_OPTIONS(&opts.recording),
		POPT_TABLEEND,
	};
	op_scoped(op_command_line_free) struct op_command_line line = {
		.table = table,
		.operand_help = "(--system-wide | --pid PID | COMMAND [ARG...])",
		.getopt_names = released_options,
		.narrowing = (const char *const[]){ "cgroup", "duration", NULL },
	};
	OP_TRY(op_options_parse(argc, argv, &line));
	if (line.finished)
		return NULL;
	OP_TRY(check_verbose(&verbose));
	op_vec_push(&line.operands, NULL);
	opts.command = line.operands.at[0] ? (const char *const *)line.operands.at : NULL;
	opts.callgraph |= opts.wall;
	opts.pids = &pids;
	opts.events = &events;
	opts.metrics = &metrics;
	opts.verbose = verbose.len > 0;
	return op_foreground_run(&opts);
}

int main(int argc, const char **argv)
{
	return op_error_finish(run(argc, argv));
}
