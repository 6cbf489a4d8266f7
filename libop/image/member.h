// An ELF file that is mapped straight from an archive which holds it uncompressed, such as an APK.
#pragma once

#include <stdint.h>

/** Where it lies in the archive. Zeroed means that there is none. */
struct op_member {
	uint64_t start, size;
};

/** The member whose code is at @offset in the file at @fd; none if that is an ELF file itself. */
struct op_member op_member_find(int fd, uint64_t offset);
/** A file in memory with @member's bytes, and the archive's owner and time. Or -1, with errno. */
int op_member_copy(int fd, struct op_member member);
