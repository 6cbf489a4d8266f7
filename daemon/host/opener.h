/*
 * Finding the very file that a process mapped, wherever its root is and whether or not the process
 * is still there. Other users choose these files, so all of this is for a worker to call.
 *
 * Between jobs a file is held by a pin: an O_PATH descriptor. Closing an open file sends its server
 * a request, which may never be answered; closing a pin does not.
 */
#pragma once

#include <sys/stat.h>

#include "libop/image/binary.h"
#include "libop/image/member.h"
#include "libop/record/change.h"

/** The result of looking for a mapped file. */
struct op_found {
	int error; // 0 if it was found, EMFILE for lack of descriptors, or else ENOENT.
	int pin; // The caller owns it. -1 if it was not found, or descriptors are short.
	struct stat st;
	struct op_member member; // If the file is an archive, the ELF file in it that was mapped.
	struct op_binary binary; // Read only if the mapping gave a build-id to check.
};

/** Look through @map's process, and then in the host's @root. @map's path has no " (deleted)". */
struct op_found op_find_mapped(const char *root, const struct op_mmap *map);
/** Look for it below the folder open at @folder. */
struct op_found op_find_mapped_in(int folder, const struct op_mmap *map);
/** Open for reading what was @found for @map, if it is still the same. Otherwise -1, with errno. */
int op_found_open(const char *root, const struct op_mmap *map, const struct op_found *found);
/** Whether the file open at @fd is still as it was @found. */
bool op_found_is_intact(const struct op_found *found, int fd);

/** A pin for the file or folder at @fd; -1 if that would leave too few descriptors for the rest. */
int op_pin(int fd);
/** Open a pinned file for reading; -1 on failure. */
int op_open_pinned(int pin);
