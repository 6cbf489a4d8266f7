// Names for code that is not in a mapped file: kernels, modules, guests, vDSOs and JIT code.
#include "libop/base/file.h"
#include "testsuite/unit/symbol_fixture.h"

#define BOOT UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "ffffffff81000000 T _text\n"
			       "ffffffff81000100 T schedule\n"
			       "ffffffff81000200 t idle\n"
			       "ffffffff81000300 T _etext\n"
			       "ffffffffc0000000 t snd_read\t[snd_hda]\n"
			       "ffffffffc0000040 t snd_write\t[snd_hda]\n";

static uint32_t add(struct symbol_fixture *f, struct op_image image)
{
	return op_profile_add_image(&f->profile, image);
}

static uint32_t add_kernel(struct symbol_fixture *f, uint64_t start, const char *build_id)
{
	return add(f, (struct op_image){ .kind = OP_IMAGE_KERNEL,
					 .name = "[kernel]",
					 .anchor = "_text",
					 .start = start,
					 .build_id = build_id });
}

static uint32_t add_module(struct symbol_fixture *f, const char *name)
{
	return add(f, (struct op_image){ .kind = OP_IMAGE_MODULE, .name = name, .start = MODULES });
}

static void label(struct symbol_fixture *f, uint32_t image, uint64_t offset, uint64_t size,
		  const char *name)
{
	op_profile_add_label(&f->profile, (struct op_label){ offset, size, name, .image = image });
}

TEST(later_labels_win_and_nameless_ones_give_lines)
{
	SYMBOL_FIXTURE(f);
	uint32_t jit = add(&f, (struct op_image){ .kind = OP_IMAGE_ANON, .name = "[anon]" });
	label(&f, jit, 0x120, 0x10, "buried");
	label(&f, jit, 0x100, 0x100, "old");
	label(&f, jit, 0x140, 0x10, "new");
	op_profile_add_label(&f.profile, (struct op_label){ 0x144, 4, NULL, "a.js", jit, 7 });
	EXPECT_STR(symbol_name(&f, jit, 0x120), "old");
	EXPECT_STR(symbol_name(&f, jit, 0x144), "new");
	EXPECT_STR(symbol_name(&f, jit, 0x150), "old");
	EXPECT_STR(symbol_name(&f, jit, 0x200), NULL);
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, jit), 0x147)), "a.js:7");
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, jit), 0x148)), NULL);
	EXPECT_STR(test_warnings(), "");
}

TEST(given_kallsyms_is_lined_up_by_the_anchor_and_modules_by_name)
{
	SYMBOL_FIXTURE(f);
	f.sources.kallsyms = test_write_file(test_tmpdir(), "kallsyms", kallsyms);
	uint32_t kernel = add_kernel(&f, BOOT + 0x4000000, NULL);
	uint32_t sound = add_module(&f, "[snd-hda]"), other = add_module(&f, "[ext4]");
	EXPECT_STR(symbol_name(&f, kernel, 0x1ff), "schedule");
	EXPECT_STR(symbol_name(&f, kernel, 0x200), "idle");
	EXPECT_STR(symbol_name(&f, kernel, MODULES - BOOT), NULL); // Another boot's modules.
	EXPECT_STR(symbol_name(&f, sound, 0x10), "snd_read");
	EXPECT_STR(symbol_name(&f, other, 0x10), NULL);
	EXPECT_STR(test_warnings(), "");
}

TEST(cached_kallsyms_names_its_own_build_and_the_modules_of_its_own_boot)
{
	test_write_file(test_tmpdir(), ".debug/.build-id/ab/cdef/kallsyms", kallsyms);
	for (uint64_t moved = 0; moved < 2; moved++) {
		SYMBOL_FIXTURE(f);
		uint32_t kernel = add_kernel(&f, BOOT + moved * 0x200000, "abcdef");
		uint32_t stranger = add_kernel(&f, BOOT, "abcd01");
		uint32_t module = add_module(&f, "[snd_hda]");
		EXPECT_STR(symbol_name(&f, kernel, 0x100), "schedule");
		EXPECT_STR(symbol_name(&f, stranger, 0x100), NULL);
		EXPECT_STR(symbol_name(&f, module, 0), moved ? NULL : "snd_read");
	}
}

TEST(unusable_symbol_sources_are_refused)
{
	SYMBOL_FIXTURE(f);
	const char *hidden = test_write_file(test_tmpdir(), "hidden",
					     "0000000000000000 T _text\n0000000000000000 T f\n");
	struct op_strings vdsos = { (char *[]){ (char *)hidden }, 1 };
	const struct {
		struct op_symbol_sources sources;
		const char *message;
	} cases[] = {
		{ { .kallsyms = hidden }, "every address in it is 0" },
		{ { .kallsyms = symbol_path("absent") }, "absent: No such file" },
		{ { .vmlinux = hidden }, "hidden: not an ELF file" },
		{ { .vdsos = &vdsos }, "--vdso" },
		{ { .guestmount = hidden }, "is not a folder" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++)
		EXPECT_ERROR(op_symbolizer_new(&f.profile, &cases[i].sources, &f.symbolizer),
			     cases[i].message);
}

static void build_vmlinux(void)
{
	symbol_shell(
		"cc -O1 -g -no-pie -Wl,--build-id,--defsym=_text=_start \"$NAMES\" -o vmlinux");
}

TEST(vmlinux_adds_lines_and_code_to_recorded_names)
{
	build_vmlinux();
	uint64_t text = symbol_address("vmlinux", "_text");
	uint64_t inlined = symbol_address("vmlinux", "mark_inlined");
	for (int recorded = 0; recorded < 2; recorded++) {
		SYMBOL_FIXTURE(f);
		f.sources.vmlinux = recorded ? NULL : symbol_path("vmlinux");
		uint32_t kernel = add(
			&f, (struct op_image){ .kind = OP_IMAGE_KERNEL,
					       .name = "[kernel]",
					       .alias = recorded ? symbol_path("vmlinux") : NULL,
					       .anchor = "_text",
					       .build_id = symbol_build_id("vmlinux") });
		label(&f, kernel, inlined - text, 1, "as_recorded");
		struct op_symtab *table = symbol_table(&f, kernel);
		EXPECT_EQ(op_symtab_address(table, inlined - text), inlined);
		EXPECT_STR(op_symtab_find(table, inlined)->name, "as_recorded");
		EXPECT_STR(symbol_name(&f, kernel, symbol_address("vmlinux", "main") - text),
			   "main");
		EXPECT_STR(symbol_place(op_symtab_locate(table, inlined)),
			   symbol_marked_place("innermost"));
		EXPECT(op_symtab_code(table, op_symtab_find(table, inlined)));
	}
}

TEST(vmlinux_of_another_build_is_refused)
{
	build_vmlinux();
	SYMBOL_FIXTURE(f);
	add_kernel(&f, 0, "abcdef");
	f.sources.vmlinux = symbol_path("vmlinux");
	EXPECT_ERROR(op_symbolizer_new(&f.profile, &f.sources, &f.symbolizer),
		     "vmlinux is not the kernel that was profiled");
}

static uint32_t add_module_file(struct symbol_fixture *f)
{
	test_write_file(test_tmpdir(), "m.c",
			"#define IN(name) __attribute__((section(name), aligned(256)))\n"
			"IN(\".text\") int usual(void) { return 1; }\n"
			"IN(\".init.text\") int start(void) { return 2; }\n"
			"IN(\".text.unlikely\") int rare(void) { return 3; }\n");
	symbol_shell("cc -O1 -g -c m.c; ld -r --build-id m.o -o m.ko");
	return add(f, (struct op_image){ .kind = OP_IMAGE_MODULE,
					 .name = "[m]",
					 .alias = symbol_path("m.ko"),
					 .build_id = symbol_build_id("m.ko") });
}

TEST(module_file_is_laid_out_as_the_kernel_loads_it)
{
	SYMBOL_FIXTURE(f);
	uint32_t module = add_module_file(&f);
	EXPECT_STR(symbol_name(&f, module, 0), "usual");
	EXPECT_STR(symbol_name(&f, module, 128), NULL);
	EXPECT_STR(symbol_name(&f, module, 256), "rare");
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, module), 0)), "m.c:2");
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, module), 256)), "m.c:4");
}

TEST(imported_module_without_a_build_id_is_found_by_name_with_a_warning)
{
	SYMBOL_FIXTURE(f);
	add_module_file(&f);
	uint32_t module = add_module(&f, "[m]");
	struct op_strings folders = { (char *[]){ (char *)test_tmpdir() }, 1 };
	f.sources.search.image_path = &folders;
	EXPECT_STR(symbol_name(&f, module, 256), "rare");
	EXPECT_CONTAINS(test_warnings(), "[m]: names are unverified");
}

TEST(module_file_that_contradicts_the_recorded_names_gives_no_lines)
{
	SYMBOL_FIXTURE(f);
	uint32_t module = add_module_file(&f);
	label(&f, module, 2, 6, "usual");
	EXPECT_STR(symbol_name(&f, module, 2), "usual");
	EXPECT_STR(symbol_place(op_symtab_locate(symbol_table(&f, module), 2)), NULL);
}

TEST(each_guest_has_its_own_symbols_and_so_has_xen)
{
	const char *dir = test_tmpdir(), *form = "ffffffff81000000 T %s\nffffffff81000100 T end\n";
	const char *own = test_write_file(dir, "own", test_format(form, "own"));
	const char *any = test_write_file(dir, "any", test_format(form, "any"));
	test_write_file(dir, "mount/2/proc/kallsyms", test_format(form, "mounted"));
	build_vmlinux();
	struct op_strings lists = { (char *[]){ (char *)test_format("1:%s", own), (char *)any },
				    2 };
	SYMBOL_FIXTURE(f);
	f.sources = (struct op_symbol_sources){ .guest_kallsyms = &lists,
						.guestmount = symbol_path("mount"),
						.xen = symbol_path("vmlinux") };
	uint32_t xen = add(&f, (struct op_image){ .kind = OP_IMAGE_XEN, .name = "[xen]" });
	for (uint32_t pid = 1; pid <= 3; pid++)
		add(&f, (struct op_image){
				.kind = OP_IMAGE_GUEST, .name = "[guest-kernel]", .pid = pid });
	EXPECT_STR(symbol_name(&f, xen, symbol_address("vmlinux", "main")), "main");
	EXPECT_STR(symbol_name(&f, xen + 1, BOOT), "own");
	EXPECT_STR(symbol_name(&f, xen + 2, BOOT), "mounted");
	EXPECT_STR(symbol_name(&f, xen + 3, BOOT), "any");
}

TEST(vdso_is_chosen_by_content_then_build_id_then_class)
{
	symbol_shell("cc -O1 -shared -fPIC -Wl,--build-id \"$NAMES\" -o vdso.so");
	uint64_t offset = symbol_offset("vdso.so", "small_exported");
	const char *fitting = sizeof(long) == 8 ? "[vdso]" : "[vdso32]";
	const struct {
		const char *name, *build_id;
		bool carried, named;
	} cases[] = {
		{ "[vdsox32]", "abcdef", .carried = true, .named = true },
		{ "[vdsox32]", symbol_build_id("vdso.so"), .named = true },
		{ fitting, NULL, .named = true },
		{ fitting, "abcdef" },
		{ "[vdsox32]", NULL },
	};
	op_autovec struct op_buffer content = { 0 };
	EXPECT_OK(op_file_read(symbol_path("vdso.so"), 1 << 20, &content));
	struct op_strings given = { (char *[]){ (char *)symbol_path("vdso.so") }, 1 };
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		SYMBOL_FIXTURE(f);
		f.sources.vdsos = &given;
		uint32_t vdso = add(&f, (struct op_image){ .kind = OP_IMAGE_VDSO,
							   .name = cases[i].name,
							   .build_id = cases[i].build_id });
		if (cases[i].carried)
			op_profile_set_content(&f.profile, vdso,
					       (struct op_bytes){ content.at, content.len });
		EXPECT_STR(symbol_name(&f, vdso, offset), cases[i].named ? "small_exported" : NULL);
	}
	EXPECT_STR(test_warnings(), "");
}

TEST(old_kernel_keys_count_from_the_text_section)
{
	build_vmlinux();
	const char *text = symbol_shell("objdump -h vmlinux | awk '$2 == \".text\" { print $4 }'");
	SYMBOL_FIXTURE(f);
	struct op_image image = { .kind = OP_IMAGE_KERNEL,
				  .name = "[kernel]",
				  .alias = symbol_path("vmlinux"),
				  .flags = OP_IMAGE_LEGACY };
	uint32_t kernel = add(&f, image);
	image.alias = "/no-vmlinux";
	uint32_t unnamed = add(&f, image);
	uint64_t key = symbol_address("vmlinux", "main") - strtoull(text, NULL, 16);
	EXPECT_STR(symbol_name(&f, kernel, key), "main");
	EXPECT_STR(symbol_name(&f, unnamed, key), NULL);
	EXPECT_STR(test_warnings(), "");
}
