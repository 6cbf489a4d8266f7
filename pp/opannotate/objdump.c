/*
 * objdump takes one range of addresses, and needs many seconds for all that lies between two hot
 * functions of a large program. But it leaps over zeros. So it is given a sparse copy of the file,
 * in which the code between the wanted ranges is blank.
 */
#include "pp/opannotate/objdump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/child.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

#define MAX_OUTPUT_SIZE ((size_t)1 << 30)
#define LONGEST_INSTRUCTION 16
#define LEAST_GAP 64
#define X86_NOP 0x90

struct copy {
	const struct op_objfile *object;
	struct op_spans holes; // File offsets.
	struct op_u64s landings; // Where code resumes after a hole.
};

static void copy_free(struct copy *copy)
{
	op_vec_free(&copy->holes);
	op_vec_free(&copy->landings);
}

static void blank_code(struct copy *copy, const struct op_section *code,
		       const struct op_spans *ranges)
{
	uint64_t kept = 0; // In the section. A range may end inside its last instruction.
	op_each(range, ranges) {
		uint64_t start = range->start - code->address;
		if (start >= code->size)
			continue;
		if (start > kept && start - kept >= LEAST_GAP) {
			op_spans_add(&copy->holes, code->offset + kept, code->offset + start, 0);
			op_vec_push(&copy->landings, code->offset + start);
		}
		kept = OP_MAX(kept, op_span_end(range->end - code->address, LONGEST_INSTRUCTION));
	}
	if (kept < code->size)
		op_spans_add(&copy->holes, code->offset + kept, code->offset + code->size, 0);
}

// DWARF can be most of a file. A section header of zeros is one that is not in use.
static void blank_dwarf(struct copy *copy)
{
	const GElf_Ehdr *file = &copy->object->header;
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *s = NULL; (s = op_elf_next_section(copy->object->elf, s, &header, &name));) {
		if (!strstr(name, "debug_") || (header.sh_flags & SHF_ALLOC))
			continue;
		uint64_t at = file->e_shoff + elf_ndxscn(s) * file->e_shentsize;
		op_spans_add(&copy->holes, at, at + file->e_shentsize, 0);
		op_spans_add(&copy->holes, header.sh_offset,
			     op_span_end(header.sh_offset, header.sh_size), 0);
	}
}

static struct op_error *write_at(int fd, uint64_t offset, const void *data, size_t size)
{
	const char *name = "the copy for objdump";
	if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
		return op_error_errno(errno, "%s", name);
	return op_fd_write(fd, name, data, size);
}

static struct op_error *write_copy(struct copy *copy, int fd)
{
	const struct op_objfile *object = copy->object;
	if (fd < 0 || ftruncate(fd, (off_t)object->size) != 0)
		return op_error_errno(errno, "making a copy for objdump");
	op_spans_add(&copy->holes, object->size, UINT64_MAX, 0);
	op_spans_index(&copy->holes);
	uint64_t done = 0;
	op_each(hole, &copy->holes) {
		if (hole->start > done)
			OP_TRY(write_at(fd, done, object->data + done, hole->start - done));
		done = hole->reach;
	}
	if (object->header.e_machine != EM_X86_64 && object->header.e_machine != EM_386)
		return NULL;
	// Where objdump has no symbol to start from, stray zeros would put it out of step.
	uint8_t nops[LONGEST_INSTRUCTION];
	memset(nops, X86_NOP, sizeof(nops));
	op_each(landing, &copy->landings)
		OP_TRY(write_at(fd, *landing - sizeof(nops), nops, sizeof(nops)));
	return NULL;
}

static struct op_error *run(const struct op_objfile *object, int fd, const struct op_spans *ranges,
			    const struct op_strings *params, struct op_buffer *output)
{
	const char *program = getenv("OBJDUMP");
	op_autostrings struct op_strings argv = { 0 };
	op_vec_push(&argv, op_strdup(program && *program ? program : "objdump"));
	op_vec_push(&argv, op_strdup("-d"));
	op_vec_push(&argv, op_strdup("--no-show-raw-insn"));
	if (!object->is_module) { // Each of a module's sections starts at 0.
		uint64_t stop = op_span_end(op_vec_last(ranges)->reach, LONGEST_INSTRUCTION);
		op_vec_push(&argv, op_format("--start-address=0x%" PRIx64, ranges->at[0].start));
		op_vec_push(&argv, op_format("--stop-address=0x%" PRIx64, stop));
	}
	op_each(param, params)
		op_vec_push(&argv, op_strdup(*param));
	op_vec_push(&argv, op_format("/proc/%d/fd/%d", (int)getpid(), fd));
	op_vec_push(&argv, NULL);
	setenv("LC_ALL", "C", 1); // Its headings are parsed.
	return op_child_output((const char *const *)argv.at, MAX_OUTPUT_SIZE, output);
}

struct parser {
	const struct op_objfile *object;
	const struct op_spans *ranges;
	struct op_disassembly *result;
	const struct op_section *section; // NULL in one that has no lasting address.
	const char *label;
	uint64_t label_address;
	bool wanted; // The last instruction was kept.
};

/** What follows the hex address that starts @line; NULL if none does. */
static const char *after_address(const struct parser *parser, const char *line, uint64_t *address)
{
	line += strspn(line, " ");
	size_t digits = strspn(line, "0123456789abcdef");
	if (!digits || !parser->section)
		return NULL;
	*address = strtoull(line, NULL, 16) +
		   (parser->object->is_module ? parser->section->address : 0);
	return line + digits;
}

static void parse_instruction(struct parser *parser, const char *line, uint64_t address)
{
	struct op_disassembly *result = parser->result;
	uint32_t first =
		result->instructions.len ? op_vec_last(&result->instructions)->end_line : 0;
	parser->wanted = op_spans_find(parser->ranges, address) != OP_NO_ITEM;
	if (!parser->wanted) {
		result->lines.len = first;
		return;
	}
	op_vec_push(&result->lines, line);
	op_vec_push(&result->instructions,
		    (struct op_instruction){
			    address, line, parser->label_address == address ? parser->label : NULL,
			    first, (uint32_t)result->lines.len });
}

static void parse_line(struct parser *parser, char *line)
{
	struct op_disassembly *result = parser->result;
	uint64_t address = 0;
	const char *rest = after_address(parser, line, &address);
	const char *section = op_text_after(line, "Disassembly of section ");
	if (!result->format) {
		const char *format = strstr(line, "file format ");
		result->format = format ? format + strlen("file format ") : NULL;
	} else if (section) {
		line[strlen(line) - 1] = '\0'; // The colon.
		parser->section = op_objfile_code_named(parser->object, section);
	} else if (rest && op_text_after(rest, ":\t")) {
		parse_instruction(parser, line, address);
	} else if (rest && op_text_after(rest, " <") && op_text_ends_with(rest, ":")) {
		parser->label = line;
		parser->label_address = address;
	} else if (op_text_after(line, "\t\t\t") && strstr(line, ": R_")) { // From -r.
		if (!parser->wanted)
			return;
		op_vec_push(&result->lines, line);
		op_vec_last(&result->instructions)->end_line = (uint32_t)result->lines.len;
	} else if (parser->section && *line && !op_streq(line, "\t...")) {
		op_vec_push(&result->lines, line);
	}
}

static int compare_instructions(const void *left, const void *right, void *context OP_UNUSED)
{
	const struct op_instruction *a = left, *b = right;
	return OP_COMPARE(a->address, b->address) ?: OP_COMPARE(a->first_line, b->first_line);
}

struct op_error *op_disassemble(const struct op_objfile *object, const struct op_spans *ranges,
				const struct op_strings *params, struct op_disassembly *result)
{
	op_scoped(copy_free) struct copy copy = { object };
	op_each(code, &object->code)
		if (code->stored)
			blank_code(&copy, code, ranges);
	if (!params->len) // Otherwise one of them may want it, as -l does.
		blank_dwarf(&copy);
	op_autoclose int fd = memfd_create("opannotate", MFD_CLOEXEC);
	OP_TRY(write_copy(&copy, fd));
	OP_TRY(run(object, fd, ranges, params, &result->output));

	struct parser parser = { object, ranges, result };
	struct op_lines lines = op_lines_of(op_buffer_text(&result->output));
	for (char *line; (line = op_lines_next(&lines));)
		parse_line(&parser, line);
	if (!result->instructions.len)
		return op_error_new("objdump printed no instruction with an address");
	op_vec_sort(&result->instructions, compare_instructions, NULL);
	return NULL;
}

void op_disassembly_free(struct op_disassembly *disassembly)
{
	op_vec_free(&disassembly->output);
	op_vec_free(&disassembly->lines);
	op_vec_free(&disassembly->instructions);
}
