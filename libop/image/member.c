/*
 * A member can be mapped only if it starts on a page boundary. So whatever the archive's format,
 * its header is on one of the pages before the mapping.
 */
#include "libop/image/member.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/image/elf.h"

#define PAGE_ALIGNMENT 4096
#define LARGEST_PAGE 65536
#define MAX_BYTES_BEFORE_CODE (UINT64_C(64) << 20)
#define MAX_HEADER_SIZE 16384 // With the program headers, which follow it.
#define MAX_MEMBER_SIZE (UINT64_C(512) << 20)

static bool has_magic(int fd, uint64_t offset)
{
	char magic[SELFMAG];
	return pread(fd, magic, SELFMAG, (off_t)offset) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

// The size of the ELF file at @start, if it has code @offset bytes in; else 0.
static uint64_t measure(int fd, uint64_t start, uint64_t offset)
{
	uint8_t header[MAX_HEADER_SIZE];
	ssize_t got = pread(fd, header, sizeof(header), (off_t)start);
	struct op_elf elf = { 0 };
	op_autovec struct op_elf_parts segments = { 0 };
	op_auto(op_error) err = op_elf_parse(header, (size_t)OP_MAX(got, 0), "", &elf);
	if (err || (err = op_elf_segments(&elf, &segments)))
		return 0;
	uint64_t size =
		elf.sections.offset + (uint64_t)elf.sections.count * elf.sections.entry_size;
	bool has_code = false;
	op_each(segment, &segments) {
		uint64_t end = segment->offset + segment->size;
		size = OP_MAX(size, end);
		has_code |= segment->type == PT_LOAD && (segment->flags & PF_X) &&
			    segment->offset < offset + LARGEST_PAGE && offset < end;
	}
	return has_code && size <= MAX_MEMBER_SIZE ? size : 0;
}

struct op_member op_member_find(int fd, uint64_t offset)
{
	if (has_magic(fd, 0))
		return (struct op_member){ 0 };
	for (uint64_t start = offset - offset % PAGE_ALIGNMENT;
	     start && offset - start <= MAX_BYTES_BEFORE_CODE; start -= PAGE_ALIGNMENT) {
		uint64_t size = has_magic(fd, start) ? measure(fd, start, offset - start) : 0;
		if (size)
			return (struct op_member){ start, size };
	}
	return (struct op_member){ 0 };
}

int op_member_copy(int fd, struct op_member member)
{
	op_autoclose int copy = memfd_create("member", MFD_CLOEXEC);
	struct stat st;
	if (copy < 0 || fstat(fd, &st) != 0)
		return -1;
	off_t at = (off_t)member.start, end = at + (off_t)member.size;
	for (ssize_t got = 1; got && at < end;)
		if ((got = sendfile(copy, fd, &at, (size_t)(end - at))) < 0)
			return -1;
	// Root's store goes by a file's owner to decide how far its build-id can be trusted.
	if (geteuid() == 0 && fchown(copy, st.st_uid, (gid_t)-1) != 0)
		return -1;
	futimens(copy, (struct timespec[]){ st.st_atim, st.st_mtim });
	return op_steal_fd(&copy);
}
