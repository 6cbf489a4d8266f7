/*
 * A faulty perf_event_mmap_output() sets the flag for a build-id in a header that all events share,
 * and never clears it. Distributions' version numbers do not say who has the fix, so we try it on
 * ourselves, with a mapping that is not executable and that other recorders therefore ignore.
 */
#include "daemon/source/build-ids.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/event/open.h"

struct listener {
	int fd;
	struct perf_event_mmap_page *page; // Followed by one page of records.
};

static bool listen_to_own_maps(struct listener *listener, bool build_id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap2 = true,
		.mmap_data = true,
		.build_id = build_id,
	};
	listener->fd = op_event_open(&attr, 0, -1, -1, 0);
	listener->page = mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
			      listener->fd, 0);
	return listener->page != MAP_FAILED;
}

static bool was_told_of_build_id(const struct listener *listener)
{
	const char *records = (const char *)listener->page + getpagesize();
	struct perf_event_header header = { 0 };
	for (uint64_t at = 0; at < listener->page->data_head; at += header.size)
		memcpy(&header, records + at, sizeof(header));
	return header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
}

static void map_own_file(void)
{
	op_autoclose int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	void *mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapped != MAP_FAILED)
		munmap(mapped, 1);
}

bool op_build_ids_are_harmless(void)
{
	// The kernel writes to the newest event first.
	struct listener plain, asking;
	bool opened = listen_to_own_maps(&plain, false);
	opened &= listen_to_own_maps(&asking, true);
	if (opened)
		map_own_file();
	bool harmless = opened && was_told_of_build_id(&asking) && !was_told_of_build_id(&plain);

	struct listener *both[] = { &plain, &asking };
	for (size_t i = 0; i < OP_ARRAY_LEN(both); i++) {
		if (both[i]->page != MAP_FAILED)
			munmap(both[i]->page, 2 * (size_t)getpagesize());
		op_close(&both[i]->fd);
	}
	return harmless;
}
