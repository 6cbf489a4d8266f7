// Capturing the running kernel's vDSOs.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"

/**
 * Append the vDSO that this kernel gives to programs of that ELF machine and class: our own, or a
 * compat one (i386, x32, arm32), which a tiny program made on the spot is run to fetch.
 */
OP_CHECKED struct op_error *op_vdso_capture(uint16_t machine, bool is_64bit, struct op_buffer *out);
