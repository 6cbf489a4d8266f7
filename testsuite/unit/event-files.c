#include "libop/base/file.h"
#include "libop/event/cpumap.h"
#include "libop/event/table.h"
#include "testsuite/unit/harness.h"

#define auto_table op_scoped(op_event_table_free) struct op_event_table

static const char masks[] = "name:zero type:mandatory default:0x0\n"
			    "\t0x0 None\n"
			    "name:kind type:exclusive default:second\n"
			    "\t0x01 extra: first The first\n"
			    "\t0x01 extra:cmask=10,inv,pebs,config1=0x7f11 second\n"
			    "\t0x0A third Looks named\n"
			    "name:low type:bitmask default:0x03\n"
			    "\t0x03 Both\n"
			    "name:high type:bitmask default:0x40\n"
			    "\t0x40 Own\n";
static const char events[] =
	"  # A comment\n"
	"event:0x18000A0\tcounters:0,2 um:kind minimum:500 name:A :No space  \n"
	"name:B um:low,high event:0x2e counters:cpuid minimum:1 filter:4 :\n"
	"event:0x2e um:zero minimum:9 pmu:cpu_atom precise:1 name:B : Of a: b\n";

static struct op_strings root_with(const char *events_text, const char *masks_text)
{
	static char *root;
	root = (char *)test_tmpdir();
	test_write_file(root, "a/b/events", events_text);
	test_write_file(root, "a/b/unit_masks", masks_text);
	return (struct op_strings){ &root, 1 };
}

TEST(event_files_are_read_with_their_quirks)
{
	struct op_strings roots = root_with(events, masks);
	auto_table table = { 0 };
	EXPECT_OK(op_event_table_load(&roots, "a/b", &table));
	EXPECT_EQ(table.events.len, 3);
	const struct op_event_def *a = table.events.at, *b = a + 1, *b2 = a + 2;
	EXPECT(a->code == 0x18000a0 && a->counters == 5 && a->minimum == 500);
	EXPECT_STR(a->description, "No space");
	const struct op_mask *second = op_mask_find(a->masks, "second");
	EXPECT(second->modifiers.cmask == 16 && second->modifiers.inv && !second->modifiers.edge);
	EXPECT(second->modifiers.precise == 2 && second->modifiers.config1 == 0x7f11);
	EXPECT_STR(second->description, "second");
	EXPECT(!op_mask_find(a->masks, "third"));

	EXPECT(b->masks->default_value == 0x43 && b->filter == 0x10 && !*b->description);
	EXPECT(op_mask_is_valid(b->masks, 0x43));
	EXPECT(!op_mask_is_valid(b->masks, 0x41) && !op_mask_is_valid(b->masks, 0));
	EXPECT(op_streq(b2->pmu, "cpu_atom") && b2->modifiers.precise == 1);
	EXPECT_STR(b2->description, "Of a: b");
}

TEST(old_sample_files_find_their_event_by_code_and_mask)
{
	struct op_strings roots = root_with(events, masks);
	auto_table table = { 0 };
	EXPECT_OK(op_event_table_load(&roots, "a/b", &table));
	const struct op_event_def *joined = op_event_table_find_code(&table, 0x2e, 0x40);
	EXPECT_STR(op_mask_describe(joined->masks, 0x40), "Own");
	EXPECT_STR(op_mask_describe(joined->masks, 0x43), "multiple flags");
	EXPECT_STR(op_mask_describe(op_event_table_find_code(&table, 0x2e, 0)->masks, 0),
		   "No unit mask");
	EXPECT(!op_event_table_find_code(&table, 0x2f, 0));
}

TEST(event_file_faults_give_file_line_and_cause)
{
	static const char *const cases[][3] = {
		{ "\nevent:1 um:zero name:A colour:red", masks,
		  "events, line 2\nunknown tag 'colour'" },
		{ "event:1 event:2", masks, "repeated tag 'event'" },
		{ "event:1 um:nil name:A", masks, "unknown mask set 'nil'" },
		{ "event:1 minimum:4294967296 um:zero name:A", masks, "at most 4294967295" },
		{ "event:1 um:zero name:A counters:32", masks, "numbers below 32" },
		{ "event:1 um:low,kind name:A", masks, "all bitmask or all exclusive" },
		{ "um:zero name:A", masks, "missing tag 'event'" },
		{ "include:a/b", masks, "'a/b' includes itself" },
		{ "include:../a/b", masks, "cannot include" },
		{ "", "\t0x1 Stray", "unit_masks, line 1\na mask entry before" },
		{ "", "\nname:s type:bitmask default:0x2\n\t0x1 One",
		  "line 2\ndefault 0x2 is not valid" },
		{ "", "name:s type:exclusive default:no\n\t0x1 One", "default 'no' is no entry" },
		{ "", "name:s type:mandatory default:0x1\n\t0x1 A\n\t0x2 B",
		  "more than one entry" },
		{ "", "name:s type:bitmask default:0x1\n\t0x1 extra:odd a",
		  "unknown modifier 'odd'" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++) {
		struct op_strings roots = root_with(cases[i][0], cases[i][1]);
		auto_table table = { 0 };
		EXPECT_ERROR(op_event_table_load(&roots, "a/b", &table), cases[i][2]);
	}
}

TEST(an_override_can_extend_the_table_that_it_hides)
{
	const char *local = test_format("%s/local", test_tmpdir());
	char *dirs[] = { (char *)local, root_with(events, masks).at[0] };
	test_write_file(local, "a/b/events", "event:0x7 um:zero name:MINE\ninclude:a/b\n");
	auto_table table = { 0 };
	EXPECT_OK(op_event_table_load(&(struct op_strings){ dirs, 2 }, "a/b", &table));
	EXPECT_EQ(table.events.len, 4);
	EXPECT_STR(table.events.at->name, "MINE");
}

static char *mutated(const char *text)
{
	static const char alphabet[] = ":,=#\n\t 0x9fz(|[\xff";
	char *copy = op_strdup(text);
	for (uint64_t edits = test_random_below(3); edits--;)
		copy[test_random_below(strlen(copy))] =
			alphabet[test_random_below(sizeof(alphabet) - 1)];
	return copy;
}

TEST(damaged_event_files_load_whole_or_fail_and_lint_agrees)
{
	unsigned loaded = 0, refused = 0;
	for (int round = 0; round < 400; round++) {
		op_autofree char *events_text = mutated(events);
		op_autofree char *masks_text = mutated(masks);
		struct op_strings roots = root_with(events_text, masks_text);
		auto_table table = { 0 };
		op_auto(op_error) err = op_event_table_load(&roots, "a/b", &table);
		op_autostrings struct op_strings faults = { 0 };
		op_event_table_lint(&roots, "a/b", &faults);
		if (err) {
			EXPECT_CONTAINS(op_error_message(err), "oprofile: parse error in ");
			EXPECT(faults.len);
			refused++;
			continue;
		}
		loaded++;
		op_each(event, &table.events)
			EXPECT(*event->name &&
			       op_mask_is_valid(event->masks, event->masks->default_value));
	}
	EXPECT(loaded && refused);
}

static const char *type_for(const char *map_text, const char *key)
{
	struct op_strings roots = root_with("", "");
	test_write_file(roots.at[0], "a/c/events", "");
	test_write_file(roots.at[0], "cpus", map_text);
	op_scoped(op_cpu_map_free) struct op_cpu_map map = { .warnings = &op_program_warnings };
	op_auto(op_error) err = op_cpu_map_load(&roots, &map);
	const struct op_cpu_type *line =
		op_cpu_map_match(&map, &(struct op_strings){ (char **)&key, 1 });
	return err ? "error" : line ? test_format("%s", line->type) : NULL;
}

TEST(cpu_map_takes_the_first_line_that_fits_and_has_a_table)
{
	static const char map[] = "else:V-.* a/c - Any V\n"
				  "V-6-2A a/absent E No table\n"
				  "V-6-(2A|2D) a/b E Two\n"
				  "V-7-1|W-7-1 a/b E Either maker\n"
				  "0x00000000411fd0c3 a/b E Arm\n";
	EXPECT_STR(type_for(map, "V-6-2A"), "a/b");
	EXPECT_STR(type_for(map, "V-6-2AB"), "a/c");
	EXPECT_STR(type_for(map, "W-7-1"), "a/b");
	EXPECT_STR(type_for(map, "0x410fd0c0"), "a/b");
	EXPECT_STR(type_for(map, "W-6-2A"), NULL);
	EXPECT_STR(type_for("V-1-1 a/b\n", "V-1-1"), "error");
	for (int round = 0; round < 200; round++) {
		op_autofree char *text = mutated(map);
		EXPECT(!op_streq(type_for(text, "V-6-2A"), "a/absent"));
		test_warnings();
	}
}
