#include "testsuite/unit/recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "testsuite/unit/harness.h"

#define PERF_MAGIC UINT64_C(0x32454c4946524550)
#define RECORD_ATTR 64
#define SAMPLE_ID_ALL_BIT 18

void recording_u32(struct recording *r, uint32_t value)
{
	op_buffer_uint(&r->bytes, value, 4, r->big_endian);
}

void recording_u64(struct recording *r, uint64_t value)
{
	op_buffer_uint(&r->bytes, value, 8, r->big_endian);
}

void recording_text(struct recording *r, const char *text)
{
	op_buffer_add(&r->bytes, text, strlen(text));
	(void)op_vec_extend(&r->bytes, 8 - strlen(text) % 8);
}

void recording_begin(struct recording *r, uint32_t type, uint16_t misc)
{
	r->open = r->bytes.len;
	recording_u32(r, type);
	op_buffer_uint(&r->bytes, misc, 2, r->big_endian);
	op_buffer_uint(&r->bytes, 0, 2, r->big_endian);
}

void recording_end(struct recording *r)
{
	uint32_t type = op_record_at(r->bytes.at + r->open, NULL, r->big_endian).type;
	if (type != PERF_RECORD_SAMPLE && type < RECORD_ATTR) {
		recording_u64(r, 0);
		recording_u64(r, r->time++);
	}
	size_t size = r->bytes.len - r->open;
	r->bytes.at[r->open + 6 + r->big_endian] = (uint8_t)size;
	r->bytes.at[r->open + 7 - r->big_endian] = (uint8_t)(size >> 8);
}

static void begin_attr(struct recording *r, bool big_endian, uint64_t more_fields)
{
	*r = (struct recording){
		.big_endian = big_endian,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | more_fields,
		.time = 1000,
	};
	recording_u64(r, PERF_MAGIC);
	recording_u64(r, 16);
	recording_begin(r, RECORD_ATTR, 0);
}

void recording_start_with(struct recording *r, struct perf_event_attr attr)
{
	begin_attr(r, OP_HOST_BIG_ENDIAN, attr.sample_type);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = sizeof(attr);
	attr.sample_period = 1000;
	attr.sample_type = r->sample_type;
	attr.sample_id_all = true;
	op_buffer_add(&r->bytes, &attr, sizeof(attr));
	recording_u64(r, RECORDING_EVENT_ID);
	recording_end(r);
}

void recording_start(struct recording *r, bool big_endian, uint32_t event_type,
		     uint64_t more_fields)
{
	begin_attr(r, big_endian, more_fields);
	recording_u32(r, event_type);
	recording_u32(r, PERF_ATTR_SIZE_VER0);
	recording_u64(r, 0);
	recording_u64(r, 1000);
	recording_u64(r, r->sample_type);
	recording_u64(r, 0);
	uint8_t *flags = op_vec_extend(&r->bytes, 24);
	flags[SAMPLE_ID_ALL_BIT / 8] =
		big_endian ? 0x80 >> SAMPLE_ID_ALL_BIT % 8 : 1 << SAMPLE_ID_ALL_BIT % 8;
	recording_end(r);
}

void recording_free(struct recording *r)
{
	op_vec_free(&r->bytes);
}

void recording_begin_sample(struct recording *r, uint16_t mode, uint32_t pid, uint32_t tid,
			    uint64_t ip)
{
	recording_begin(r, PERF_RECORD_SAMPLE, mode);
	recording_u64(r, ip);
	recording_u32(r, pid);
	recording_u32(r, tid);
	recording_u64(r, r->time++);
	recording_u64(r, 1000);
}

void recording_sample(struct recording *r, uint16_t mode, uint32_t pid, uint32_t tid, uint64_t ip)
{
	recording_begin_sample(r, mode, pid, tid, ip);
	recording_end(r);
}

void recording_map(struct recording *r, uint32_t pid, uint64_t start, uint64_t size,
		   const char *path)
{
	recording_begin(r, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
	recording_u32(r, pid);
	recording_u32(r, pid);
	recording_u64(r, start);
	recording_u64(r, size);
	recording_u64(r, 0);
	recording_text(r, path);
	recording_end(r);
}

void recording_exec(struct recording *r, uint32_t pid, const char *comm)
{
	recording_begin(r, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	recording_u32(r, pid);
	recording_u32(r, pid);
	recording_text(r, comm);
	recording_end(r);
}

void recording_task(struct recording *r, uint32_t type, uint32_t parent, uint32_t pid, uint32_t tid)
{
	recording_begin(r, type, 0);
	recording_u32(r, pid);
	recording_u32(r, parent);
	recording_u32(r, tid);
	recording_u32(r, parent);
	recording_u64(r, r->time);
	recording_end(r);
}

struct op_error *recording_read(const void *data, size_t size, struct op_profile *profile)
{
	op_autoclose int fd = memfd_create("recording", MFD_CLOEXEC);
	EXPECT_EQ(pwrite(fd, data, size, 0), size);
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, "made-up");
	return op_perfdata_read(
		&source,
		&(struct op_import){ .detail = OP_READ_SLICES, .warnings = &op_program_warnings },
		profile);
}
