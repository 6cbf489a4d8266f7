// usage: mappings HOW FILE
// Runs run(), from ratio.c built as the library FILE, after mapping its code in an unusual way.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RUNS (PROT_READ | PROT_EXEC)
#define WRITES (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

// The pages of code that hold @function.
static struct {
	char *function, *start;
	size_t size;
	off_t offset;
} text;

static int find_text(struct dl_phdr_info *file, size_t size, void *unused)
{
	(void)size, (void)unused;
	size_t page = (size_t)getpagesize();
	for (const ElfW(Phdr) *s = file->dlpi_phdr; s < file->dlpi_phdr + file->dlpi_phnum; s++) {
		size_t into = (size_t)text.function - file->dlpi_addr - s->p_vaddr;
		if (s->p_type != PT_LOAD || into >= s->p_memsz)
			continue;
		text.start = text.function - into - s->p_vaddr % page;
		text.size = (s->p_vaddr % page + s->p_memsz + page - 1) / page * page;
		text.offset = (off_t)(s->p_offset - s->p_vaddr % page);
	}
	return 0;
}

static char *map(char *at, int protection, int flags, int fd, off_t offset)
{
	char *mapped = mmap(at, text.size, protection, flags | (at ? MAP_FIXED : 0), fd, offset);
	if (mapped == MAP_FAILED)
		err(1, "mmap");
	return mapped;
}

static void move_text(const char *how)
{
	char *copy = memcpy(map(NULL, WRITES, ANONYMOUS, -1, 0), text.start, text.size);
	if (strcmp(how, "mremap") == 0) {
		mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start);
	} else if (strcmp(how, "copy") == 0) {
		memcpy(map(text.start, WRITES, ANONYMOUS, -1, 0), copy, text.size);
	} else if (strcmp(how, "memfd") == 0) {
		int fd = memfd_create("text", 0);
		if (write(fd, copy, text.size) < 0)
			err(1, "memfd");
		map(text.start, RUNS, MAP_PRIVATE, fd, 0);
	} else if (strcmp(how, "archive") == 0) { // It has the library at 64 KiB.
		map(text.start, RUNS, MAP_PRIVATE, open("archive", O_RDONLY), 65536 + text.offset);
	} else { // Another file's code, which has its functions at the same places.
		if (pread(open(how, O_RDONLY), copy, text.size, text.offset) < 0)
			err(1, "%s", how);
		memcpy(map(text.start, WRITES, ANONYMOUS, -1, 0), copy, text.size);
	}
	mprotect(text.start, text.size, RUNS);
	__builtin___clear_cache(text.start, text.start + text.size);
}

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
	if (!library || !(text.function = dlsym(library, "run")))
		errx(2, "usage: mappings HOW FILE");
	dl_iterate_phdr(find_text, NULL);
	move_text(argv[1]);
	return ((int (*)(int, const char **))text.function)(2, (const char *[]){ "", "0.3" });
}
