// SPDX-License-Identifier: LGPL-2.1-or-later
// The numbers of the jitdump format. Also for libopagent, which links nothing of ours.
#pragma once

#define OP_JITDUMP_MAGIC 0x4A695444
#define OP_JITDUMP_HEADER_SIZE 40
#define OP_JITDUMP_RECORD_HEADER_SIZE 16
/** A flag in the header: times are readings of a CPU counter. */
#define OP_JITDUMP_CPU_TIMES 1

/** Where libopagent writes PID.dump. */
#define OP_JITDUMP_AGENT_PARENT "/tmp/.oprofile"
#define OP_JITDUMP_AGENT_SUBFOLDER "jitdump"
#define OP_JITDUMP_AGENT_FOLDER OP_JITDUMP_AGENT_PARENT "/" OP_JITDUMP_AGENT_SUBFOLDER

enum op_jitdump_record {
	OP_JITDUMP_LOAD,
	OP_JITDUMP_MOVE, // The format has no unloading, so libopagent moves code to a size of 0.
	OP_JITDUMP_LINES, // Precedes the load that it describes.
	OP_JITDUMP_CLOSE,
};
