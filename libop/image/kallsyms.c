// Parses a list of kernel symbols into a sorted table, and saves and loads that table.
#include "libop/image/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/source.h"
#include "libop/base/text.h"
#include "libop/image/layout.h"
#include "libop/image/store.h"

#define RUNNING "/proc/kallsyms"
#define MAX_FILE_SIZE ((size_t)512 << 20)
#define MAX_LINE_SIZE 2048
#define PAGE UINT64_C(4096)

struct symbol {
	uint64_t address;
	uint32_t name, module; // Offsets in the text. The type letter precedes the name; 0 is none.
};

struct op_kallsyms {
	// By address; among aliases, the best name is the last.
	struct symbols OP_VEC(struct symbol) symbols;
	struct op_buffer text;
	void *mapping; // The cache file, if the two above lie in it.
	size_t mapping_size;
};

static const char *name_of(const struct op_kallsyms *table, const struct symbol *symbol)
{
	return (const char *)table->text.at + symbol->name;
}

// Labels that the linker script puts around sections, and that the compiler puts before functions.
static bool marks_end(const char *name)
{
	return op_streq(name, "_etext") || op_streq(name, "_einittext") ||
	       (op_text_after(name, "__") && op_text_ends_with(name, "_text_end"));
}

static bool marks_start(const char *name)
{
	return op_streq(name, "_text") || op_streq(name, "_stext") ||
	       op_streq(name, "_sinittext") || op_text_after(name, "__pi_") ||
	       op_text_after(name, "__pfx_") || op_text_after(name, "__cfi_") ||
	       (op_text_after(name, "__") && op_text_ends_with(name, "_text_start"));
}

static bool is_code(const char *name)
{
	return strchr("TtWw", name[-1]) && !marks_end(name);
}

// Functions before labels, strong before weak, global before local.
static int merit(const char *name)
{
	if (!is_code(name))
		return 0;
	return marks_start(name) ? 1 : name[-1] == 'T' ? 4 : name[-1] == 't' ? 3 : 2;
}

// Then the plainest name: memcpy over __memcpy, __x64_sys_getpid over __ia32_sys_getpid.
static int compare_symbols(const void *left, const void *right, void *table)
{
	const struct symbol *first = left, *second = right;
	if (first->address != second->address)
		return OP_COMPARE(first->address, second->address);
	const char *a = name_of(table, first), *b = name_of(table, second);
	int order = merit(a) - merit(b) ?: OP_COMPARE(strspn(b, "_"), strspn(a, "_"));
	order = order ?: OP_COMPARE(strlen(b), strlen(a));
	return order ?: strcmp(b, a);
}

// The kernel's own symbols come in order of address, which leaves only aliases to sort.
static void sort_symbols(struct op_kallsyms *table)
{
	struct symbol *at = table->symbols.at;
	for (size_t start = 0, end = 1; start < table->symbols.len; start = end++) {
		while (end < table->symbols.len && at[end].address == at[start].address)
			end++;
		if (end < table->symbols.len && at[end].address < at[start].address) {
			op_vec_sort(&table->symbols, compare_symbols, table);
			return;
		}
		struct symbols aliases = { .at = at + start, .len = end - start };
		op_vec_sort(&aliases, compare_symbols, table);
	}
}

static uint32_t add_module(struct op_kallsyms *table, char *bracketed)
{
	const char *name = strsep(&bracketed, "]") + 1;
	uint32_t module = table->symbols.len ? op_vec_last(&table->symbols)->module : 0;
	if (module && op_streq((const char *)table->text.at + module, name))
		return module;
	module = (uint32_t)table->text.len;
	op_buffer_string(&table->text, name);
	return module;
}

// Step over a hex number that a blank follows. strtoull() took a third of the parsing time.
static bool take_address(char **line, uint64_t *ret)
{
	char *start = *line + strspn(*line, " \t");
	if (start[0] == '0' && start[1] == 'x')
		start += 2;
	char *at = start;
	for (; isxdigit((unsigned char)*at); at++)
		*ret = *ret << 4 | (unsigned)((*at & 0xf) + (*at > '9' ? 9 : 0));
	*line = at;
	return at > start && at - start <= 16 && isblank((unsigned char)*at);
}

// "ADDRESS [SIZE] TYPE NAME [[MODULE]]". nm also prints lines without an address.
static void parse_line(struct op_kallsyms *table, char *line, bool with_modules)
{
	struct symbol symbol = { 0 };
	if (!take_address(&line, &symbol.address))
		return;
	const char *type = op_text_word(&line);
	if (type && type[1])
		type = op_text_word(&line);
	const char *name = op_text_word(&line);
	char *module = *line ? op_text_word(&line) : NULL;
	if (!name || type[1])
		return;
	if (*name == '$' || op_text_after(name, ".L")) // The assembler's, inside functions.
		return;
	if (module && *module == '[') {
		if (!with_modules)
			return;
		symbol.module = add_module(table, module);
	}
	op_vec_push(&table->text, (uint8_t)*type);
	symbol.name = (uint32_t)table->text.len;
	op_buffer_string(&table->text, name);
	op_vec_push(&table->symbols, symbol);
}

static void parse_lines(struct op_kallsyms *table, const void *data, size_t size, bool with_modules)
{
	op_autofree char *text = op_strndup(data, size);
	struct op_lines lines = op_lines_of(text);
	for (char *line; (line = op_lines_next(&lines));)
		parse_line(table, line, with_modules);
}

// A piece at a time, up to @limit bytes: fresh memory for all of it costs more than the parsing.
static struct op_error *load(const char *path, uint64_t limit, bool with_modules,
			     struct op_kallsyms **ret)
{
	op_autoclose int fd = -1;
	OP_TRY(op_file_open(path, O_RDONLY, &fd));
	op_scoped(op_source_free) struct op_source source = op_source_of(fd, path);
	op_auto(op_kallsyms) table = op_new(struct op_kallsyms);
	op_buffer_string(&table->text, "");
	for (struct op_cursor c;
	     source.offset < limit && (c = op_source_peek(&source, MAX_LINE_SIZE)).size;) {
		const uint8_t *last_newline = memrchr(c.data, '\n', c.size);
		size_t size = last_newline ? (size_t)(last_newline - c.data) + 1 : c.size;
		if (memchr(c.data, 0, size))
			return op_error_new(
				"%s: not plain text; decompress it, or save it as UTF-8", path);
		parse_lines(table, c.data, size, with_modules);
		op_source_skip(&source, size);
	}
	OP_TRY(op_source_error(&source));
	if (source.offset >= MAX_FILE_SIZE)
		return op_error_errno(EFBIG, "%s: over the limit of %zu bytes", path,
				      MAX_FILE_SIZE);
	if (!table->symbols.len)
		return op_error_new(
			"%s: no symbols; expected lines of 'ADDRESS TYPE NAME', as in " RUNNING,
			path);
	sort_symbols(table);
	*ret = op_steal(&table);
	return NULL;
}

struct op_error *op_kallsyms_load(const char *path, struct op_kallsyms **ret)
{
	return load(path, MAX_FILE_SIZE, true, ret);
}

/*
 * The cache file is this header, the symbols and the text, as they lie in memory: it never leaves
 * the boot that wrote it, and is read only by a process that may see the kernel's addresses.
 */
struct cache_key {
	char format[24];
	char boot_id[40];
	uint64_t early_address; // Tells apart kernels that share a boot id, as in some containers.
};

struct cache_header {
	struct cache_key key;
	uint64_t count, text_size;
};

static struct op_kallsyms *map_cache(const struct op_store *store, const struct cache_key *key)
{
	op_autoclose int fd = openat(store->fd, OP_STORE_KALLSYMS,
				     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct cache_header header;
	struct stat st;
	if (fd < 0 || fstat(fd, &st) != 0 || st.st_uid != geteuid() ||
	    read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(&header.key, key, sizeof(*key)) != 0 || header.count - 1 > MAX_FILE_SIZE ||
	    header.text_size - 1 > MAX_FILE_SIZE)
		return NULL;
	uint64_t text_at = sizeof(header) + header.count * sizeof(struct symbol);
	if (text_at + header.text_size != (uint64_t)st.st_size)
		return NULL;
	uint8_t *data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return NULL;
	struct op_kallsyms *table = op_new(struct op_kallsyms);
	*table = (struct op_kallsyms){
		.symbols = { .at = (void *)(data + sizeof(header)), .len = header.count },
		.text = { .at = data + text_at, .len = header.text_size },
		.mapping = data,
		.mapping_size = (size_t)st.st_size,
	};
	return table;
}

// Private, since it gives away where the kernel lies. Without it we are only slower.
static void write_cache(const struct op_store *store, const struct cache_key *key,
			const struct op_kallsyms *table)
{
	struct cache_header header = { *key, table->symbols.len, table->text.len };
	op_autovec struct op_buffer out = { 0 };
	op_buffer_add(&out, &header, sizeof(header));
	op_buffer_add(&out, table->symbols.at, table->symbols.len * sizeof(struct symbol));
	op_buffer_add(&out, table->text.at, table->text.len);
	op_autofree char *path = op_fd_path(store->fd, OP_STORE_KALLSYMS);
	op_error_free(op_file_replace(path, out.at, out.len, 0600));
}

struct op_error *op_kallsyms_load_running(struct op_kallsyms **ret)
{
	// The first lines cost next to nothing. If their addresses are hidden, so are the rest.
	op_auto(op_kallsyms) first = NULL;
	OP_TRY(load(RUNNING, 1, false, &first));
	if (op_kallsyms_hidden(first)) {
		*ret = op_steal(&first);
		return NULL;
	}
	struct cache_key key = { .format = "reprofile kallsyms 2",
				 .early_address = op_vec_last(&first->symbols)->address };
	op_autofree char *boot_id = op_file_line("/proc/sys/kernel/random/boot_id");
	snprintf(key.boot_id, sizeof(key.boot_id), "%s", boot_id ?: "");

	op_auto(op_store) store = NULL;
	op_error_free(op_store_open(&store));
	bool use_cache = store && store->budget && *key.boot_id;
	struct op_kallsyms *table = use_cache ? map_cache(store, &key) : NULL;
	if (!table) {
		OP_TRY(load(RUNNING, MAX_FILE_SIZE, false, &table));
		if (use_cache)
			write_cache(store, &key, table);
	}
	*ret = table;
	return NULL;
}

bool op_kallsyms_hidden(const struct op_kallsyms *symbols)
{
	return op_vec_last(&symbols->symbols)->address == 0;
}

// The table has no sizes: a function ends where the next symbol starts. But what follows the last
// function of a module may lie far away, so that one reaches only to the end of the next page.
static uint64_t size_of(const struct op_kallsyms *table, const struct symbol *symbol)
{
	uint64_t at_most = 2 * PAGE - symbol->address % PAGE;
	if (symbol == op_vec_last(&table->symbols))
		return at_most;
	const struct symbol *next = symbol + 1;
	uint64_t gap = next->address - symbol->address;
	const char *text = (const char *)table->text.at;
	bool adjoins = op_streq(text + next->module, text + symbol->module) &&
		       (!symbol->module || is_code(name_of(table, next)));
	return adjoins ? gap : OP_MIN(gap, at_most);
}

bool op_kallsyms_find(const struct op_kallsyms *symbols, uint64_t address, struct op_ksymbol *ret)
{
	size_t below = op_vec_upper_bound(&symbols->symbols, address, address);
	if (!below || op_kallsyms_hidden(symbols))
		return false;
	const struct symbol *symbol = &symbols->symbols.at[below - 1];
	uint64_t size = size_of(symbols, symbol);
	if (!is_code(name_of(symbols, symbol)) || address - symbol->address >= size)
		return false;
	*ret = (struct op_ksymbol){
		.start = symbol->address,
		.size = size,
		.name = name_of(symbols, symbol),
		.module = symbol->module ? (const char *)symbols->text.at + symbol->module : NULL,
	};
	return true;
}

bool op_kallsyms_address(const struct op_kallsyms *symbols, const char *name, uint64_t *ret)
{
	op_each(symbol, &symbols->symbols) {
		if (!symbol->module && op_streq(name_of(symbols, symbol), name)) {
			*ret = symbol->address;
			return true;
		}
	}
	return false;
}

void op_kallsyms_free(struct op_kallsyms *symbols)
{
	if (!symbols)
		return;
	if (symbols->mapping) {
		munmap(symbols->mapping, symbols->mapping_size);
	} else {
		op_vec_free(&symbols->symbols);
		op_vec_free(&symbols->text);
	}
	free(symbols);
}
