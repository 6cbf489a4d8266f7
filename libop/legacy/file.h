// The content of one OProfile sample file: a header, and a hash table of counts.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/cursor.h"

/** That of OProfile 1.x. 0x12 is 0.9.8 and 0.9.9; 0x11 is the five years before. */
#define OP_LEGACY_VERSION 0x13

enum op_legacy_field {
	OP_LEGACY_CPU_TYPE,
	OP_LEGACY_EVENT_CODE,
	OP_LEGACY_UNIT_MASK,
	OP_LEGACY_COUNT,
	OP_LEGACY_IS_KERNEL, // The image; in a call graph file, the caller.
	OP_LEGACY_MHZ, // The bits of a double.
	OP_LEGACY_MTIME,
	OP_LEGACY_CALLEE_IS_KERNEL,
	OP_LEGACY_ANON_START,
	OP_LEGACY_CALLEE_ANON_START,
	OP_LEGACY_FIELD_COUNT,
};

/** Where one version's header has its fields under one ABI. It was a C struct, written as is. */
struct op_legacy_layout {
	uint8_t version, header_size, mtime_size;
	uint8_t offsets[OP_LEGACY_FIELD_COUNT];
	bool big_endian;
};

struct op_legacy_node {
	uint64_t key;
	uint32_t count;
};

/** Zeroed means empty. */
struct op_legacy_file {
	struct op_legacy_layout layout;
	uint64_t header[OP_LEGACY_FIELD_COUNT];
	struct OP_VEC(struct op_legacy_node) nodes; // In order of insertion; a key may repeat.
};

/** The layout that OProfile would have had on this machine, for a @version that it had. */
struct op_legacy_layout op_legacy_native_layout(uint32_t version);

/** Parse all of @c into an empty @file. The version, ABI and byte order are told from the bytes. */
OP_CHECKED struct op_error *op_legacy_file_decode(struct op_cursor c, struct op_legacy_file *file);
OP_CHECKED struct op_error *op_legacy_file_load(const char *path, struct op_legacy_file *file);

/** Append @file to @out in its layout: the bytes that OProfile would have written. */
void op_legacy_file_encode(const struct op_legacy_file *file, struct op_buffer *out);
/** Write or replace @path, with the folders above it. */
OP_CHECKED struct op_error *op_legacy_file_store(const struct op_legacy_file *file,
						 const char *path);

double op_legacy_file_mhz(const struct op_legacy_file *file);
void op_legacy_file_set_mhz(struct op_legacy_file *file, double mhz);
void op_legacy_file_free(struct op_legacy_file *file);
