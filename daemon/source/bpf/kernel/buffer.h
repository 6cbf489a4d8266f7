// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Building a capture, section by section, and sending it. Its size is known only at the end, so it
 * is built in a buffer and then copied to a ring, where it takes no more room than it needs.
 */
#pragma once

#include "daemon/source/bpf/kernel/settings.h"
#include "daemon/source/bpf/kernel/types.h"
#include "daemon/source/capture.h"

const volatile struct op_bpf_settings settings SEC(".rodata.settings");

// The loader gives these their sizes.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} buffers SEC(".maps");

// All CPUs share it: its lock is held only to reserve, and one thread unwinds what they all send.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} captures SEC(".maps");

/** The verifier must see the very register checked that is then used, and not a copy of it. */
#define KEEP_IN_REGISTER(variable) __asm__ volatile("" : "+r"(variable))

/** This CPU's buffer for programs of one kind, which never nest; NULL if it has none. */
static __always_inline struct op_capture *cpu_buffer(enum op_bpf_buffer kind)
{
	__u32 cpu = bpf_get_smp_processor_id();
	__u32 index = cpu * op_bpf_buffers_per_cpu(&settings) + kind;
	return cpu < settings.cpus ? bpf_map_lookup_elem(&buffers, &index) : NULL;
}

static __always_inline struct op_capture *sweep_buffer(void)
{
	__u32 index = settings.cpus * op_bpf_buffers_per_cpu(&settings);
	return bpf_map_lookup_elem(&buffers, &index);
}

/** The end of @capture, where OP_BPF_STEP bytes may be written; NULL if it is full. */
static __always_inline void *capture_end(struct op_capture *capture)
{
	__u64 size = capture->size;
	KEEP_IN_REGISTER(size);
	if (size > settings.capture_limit)
		return NULL;
	KEEP_IN_REGISTER(size); // Or the sum may be made before the check.
	return (void *)capture + size;
}

/** Begin a section, whose data goes at capture_end(). NULL if @capture is full. */
static __always_inline struct op_capture_section *section_begin(struct op_capture *capture,
								__u32 type, __u64 value)
{
	struct op_capture_section *section = capture_end(capture);
	if (!section)
		return NULL;
	*section = (struct op_capture_section){ .type = type, .value = value };
	capture->size += sizeof(*section);
	return section;
}

/** @size bytes have been written at capture_end(), and belong to @section. */
static __always_inline void section_grow(struct op_capture *capture,
					 struct op_capture_section *section, __u32 size)
{
	section->size += size;
	capture->size += size;
}

/** Waking the recorder costs more than a capture does, so that waits until @ring is a quarter full.
 */
static __always_inline bool send(void *ring, void *capture, __u64 size)
{
	__u64 quarter = bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4;
	bool filling = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size >= quarter;
	return bpf_ringbuf_output(ring, capture, size,
				  filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

/** Send @capture, which is in a buffer. False if @ring has no room. */
static __always_inline bool send_buffer(void *ring, struct op_capture *capture)
{
	__u64 size = capture->size;
	KEEP_IN_REGISTER(size);
	return size <= settings.capture_limit + OP_BPF_STEP && send(ring, capture, size);
}
