// A file that may be the one that the finder wants, and what it offers. Private to this folder.
#pragma once

#include <sys/types.h>

#include "libop/image/binary.h"

/** A higher set of these is a better debug file. */
enum op_debug_content {
	OP_HAS_SYMBOLS = 1,
	OP_HAS_DWARF = 2,
};

struct op_candidate {
	struct op_identity identity; // Its digest is left empty.
	bool has_code; // Unlike a separate debug file.
	bool has_debug_frame;
	unsigned debug_content; // enum op_debug_content.
	char *debug_link; // From .gnu_debuglink, or NULL.
	uint32_t debug_link_crc;
};

/** Fill in a zeroed @candidate, which the caller frees. False if the file is not whole ELF. */
bool op_candidate_read(int fd, struct op_candidate *candidate);
void op_candidate_free(struct op_candidate *candidate);

/** Whether the file's CRC-32, as a debug link has it, is @crc. */
bool op_candidate_has_crc(int fd, uint32_t crc);
/** A compressed kernel module's content, in a memfd that the caller closes; -1 on failure. */
int op_candidate_decompress(int fd);
