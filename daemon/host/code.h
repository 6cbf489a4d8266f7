/*
 * Reading a process's generated code. It may have mapped a file that never answers, so the reads
 * are made on a worker's thread.
 */
#pragma once

#include "daemon/host/workers.h"
#include "libop/record/sample.h"

struct op_code_pages;

OP_ALLOCATES struct op_code_pages *op_code_pages_new(struct op_workers *workers);
/**
 * Copy as many of the @size bytes at @address in @sample's process as can be read now, and say how
 * many. Reads for one sample that are close together cost one system call.
 */
size_t op_code_pages_read(struct op_code_pages *pages, const struct op_sample *sample,
			  uint64_t address, uint8_t *out, size_t size);
/** No job may be left. */
void op_code_pages_free(struct op_code_pages *pages);
