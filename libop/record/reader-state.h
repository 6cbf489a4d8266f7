// A reader's state, for reader.c, batch.c and language.c alone.
#pragma once

#include "libop/record/host.h"
#include "libop/record/reader.h"

enum op_reader_state {
	OP_READER_UNKNOWN,
	OP_READER_ATTACHED,
	OP_READER_ABSENT,
};

struct op_frame_key {
	uint64_t name, file, line; // The strings by their addresses.
};

struct op_reader {
	struct op_readers *readers; // NULL once the recorder has gone.
	struct op_host *host;
	struct op_reader *next; // To try if this one has no runtime.
	uint32_t refs, pid;
	struct op_mapping mapping;
	void *memory;

	enum op_reader_state state;
	const struct op_runtime_type *type;
	uint64_t published; // The address space for which the capturer has our layout, or 0.
	unsigned tries, batches, samples;
	uint64_t next_try, first_sample;
	size_t bytes;
	char *problem; // Why it is absent, until that has been said.
	bool lacks_capturer;

	uint32_t epoch; // Of the profile that has the labels for these.
	struct OP_MAP(struct op_frame_key, uint64_t) offsets;

	/* These are the jobs'. */
	struct op_runtime *runtime;
	uint32_t pass;
};

/** What an attempt to attach has found. */
struct op_attempt {
	bool is_made, has_header, has_runtime;
	const struct op_runtime_type *type;
	struct op_error *error;
	uint64_t address_space;
	const struct op_python_layout *capture; // The runtime's.
};

/** An attempt to attach has ended. @error is that of its job. */
void op_reader_conclude(struct op_reader *reader, const struct op_attempt *attempt, int error);
