// What would be opened on processors that are made up of a CPUID function and a sysfs folder.
#include <errno.h>
#include <unistd.h>

#include "libop/base/cursor.h"
#include "libop/base/file.h"
#include "libop/event/plan.h"
#include "testsuite/unit/harness.h"

#define PERFMON(counters) (3 | (counters) << 8 | 48 << 16 | 7 << 24)

// Each test is a process of its own, and sets these up before it plans.
static struct {
	const char *vendor;
	uint32_t signature;
	struct op_cpuid perfmon;
	int probe;
} fake;
static struct op_machine machine;
static struct op_plan_request request = { .machine = &machine, .warnings = &op_program_warnings };
static struct op_plan plan;

static struct op_cpuid fake_cpuid(uint32_t leaf)
{
	struct op_cursor v = op_cursor_over(fake.vendor, 12, false);
	uint32_t ebx = op_cursor_u32(&v), edx = op_cursor_u32(&v), ecx = op_cursor_u32(&v);
	if (leaf == 0)
		return (struct op_cpuid){ 0xd, ebx, ecx, edx };
	return leaf == 0xa ? fake.perfmon : (struct op_cpuid){ leaf == 1 ? fake.signature : 0 };
}

static int fake_probe(void)
{
	return fake.probe;
}

// @files is a list of PATH=CONTENT, separated by blanks.
static void add_pmu(const char *name, const char *files)
{
	const char *dir = test_format("%s/bus/event_source/devices/%s", machine.sys, name);
	op_autofree char *copy = op_strdup(files);
	char *rest = copy;
	for (char *content; (content = op_text_word(&rest));) {
		const char *path = strsep(&content, "=");
		test_write_file(dir, path, test_format("%s\n", content));
	}
}

static const char *events_dir(void)
{
	return test_format("%s/tables", test_tmpdir());
}

static void make_machine(const char *vendor, uint32_t signature)
{
	fake.vendor = vendor;
	fake.signature = signature;
	machine = (struct op_machine){ test_tmpdir(), test_tmpdir(), vendor ? fake_cpuid : NULL,
				       .probe = fake_probe };
	EXPECT_OK(op_dir_create(events_dir(), 0777));
	static const char *const ours[] = { "cpus", "arm", "i386", "x86-64" };
	for (size_t i = 0; i < OP_ARRAY_LEN(ours); i++) {
		op_autofree char *from =
			op_path_resolve(test_source(test_format("events/%s", ours[i])));
		EXPECT_EQ(symlink(from, test_format("%s/%s", events_dir(), ours[i])), 0);
	}
	setenv("OPROFILE_EVENTS_DIR", events_dir(), 1);
}

#define X86_FORMAT                                                              \
	" format/umask=config:8-15 format/edge=config:18 format/inv=config:23 " \
	"format/cmask=config:24-31"
#define INTEL_FORMAT X86_FORMAT " format/event=config:0-7"

static void make_intel(uint32_t signature, uint32_t counters)
{
	make_machine("GenuineIntel", signature);
	fake.perfmon.eax = PERFMON(counters);
	add_pmu("cpu", "type=4 format/any=config:21" INTEL_FORMAT);
}

static void make_amd(uint32_t signature)
{
	make_machine("AuthenticAMD", signature);
	add_pmu("cpu", "type=4 format/event=config:0-7,32-35" X86_FORMAT);
	add_pmu("ibs_fetch", "type=10 format/rand_en=config:57");
	add_pmu("ibs_op", "type=11 format/cnt_ctl=config:19");
}

static struct op_error *try(const char *specs)
{
	op_autostrings struct op_strings list = { 0 };
	if (*specs)
		op_text_split(specs, ' ', &list);
	request.specs = &list;
	op_plan_free(&plan);
	plan = (struct op_plan){ 0 };
	struct op_error *err = op_plan_make(&request, &plan);
	request.specs = NULL;
	return err;
}

// @specs give exactly these attributes, to the last byte.
#define EXPECT_ATTRS(specs, ...)                                         \
	expect_attrs(specs, (struct perf_event_attr[]){ __VA_ARGS__ },   \
		     sizeof((struct perf_event_attr[]){ __VA_ARGS__ }) / \
			     sizeof(struct perf_event_attr))
#define ATTR(type_, config_, period, ...)                                                    \
	{                                                                                    \
		.type = (type_), .config = (config_), .sample_period = (period), __VA_ARGS__ \
	}

static void expect_attrs(const char *specs, struct perf_event_attr *want, size_t count)
{
	EXPECT_OK(try(specs));
	EXPECT_EQ(plan.counters.len, count);
	for (size_t i = 0; i < count; i++) {
		want[i].size = sizeof(want[i]);
		op_autofree char *got = op_text_hex(&plan.counters.at[i].attr, sizeof(want[i]));
		op_autofree char *wanted = op_text_hex(&want[i], sizeof(want[i]));
		if (!op_streq(got, wanted))
			FAIL("counter %zu of '%s' is\n%s, not\n%s", i, specs, got, wanted);
	}
}

TEST(plan_on_nehalem)
{
	make_intel(0x106a5, 4);
	EXPECT_ATTRS("", ATTR(4, 0x3c, 800000));
	EXPECT_STR(plan.cpu_type, "i386/core_i7");
	EXPECT_STR(plan.cpu_name, "Intel Core/i7");
	EXPECT_STR(plan.events.at->spec, "CPU_CLK_UNHALTED:800000:0:1:1");
	EXPECT_ATTRS(
		"UOPS_EXECUTED:6000:port2_core:0:1 LLC_MISSES:0x2000::1:0 OOF_CORE_RESPONSE_0:6000",
		ATTR(4, 0x2004b1, 6000, .exclude_kernel = 1),
		ATTR(4, 0x412e, 8192, .exclude_user = 1), ATTR(4, 0x1b7, 6000, .config1 = 0x7f11));
	EXPECT_STR(plan.events.at[0].spec, "UOPS_EXECUTED:6000:port2_core:0:1");
	EXPECT_STR(plan.events.at[1].spec, "LLC_MISSES:8192:65:1:0");
	EXPECT_ATTRS("UNHALTED_REFERENCE_CYCLES:6000", ATTR(4, 0x13c, 6000));

	fake.signature = 0x106a4; // Erratum AAJ79.
	EXPECT_ERROR(try("UNHALTED_REFERENCE_CYCLES:6000"), "withdraws");
	fake.perfmon.ebx = 1 << 6; // AAJ80.
	EXPECT_ERROR(try("BR_MISS_PRED_RETIRED:6000"), "Cannot find event BR_MISS_PRED_RETIRED");
}

TEST(plan_on_atom)
{
	make_intel(0x106c2, 2);
	request.allocate_counters = true;
	EXPECT_ATTRS("L2_LD:6000:0x7f INST_RETIRED:6000 TIMER:10000", ATTR(4, 0x7f29, 6000),
		     ATTR(4, 0xc0, 6000), ATTR(1, 0, 10000));
	EXPECT_STR(plan.cpu_type, "i386/atom");
	EXPECT_ERROR(try("LLC_REFS:6000 LLC_MISSES:6000 INST_RETIRED:6000"),
		     "Not enough hardware counters. Need 3 counters but only has 2.");
	EXPECT_ERROR(try("LLC_REFS:6000 LLC_REFS:6000:0x4f"), "All events must be distinct.");
}

TEST(plan_on_an_unknown_intel)
{
	make_intel(0x5006a0 | 0xf00, 8); // Family 20, with Nehalem's low model bits.
	add_pmu("cpu", "events/mem-loads=event=0xcd,umask=0x1,ldlat=3 format/ldlat=config1:0-15");
	EXPECT_ATTRS(
		"LLC_REFS:6000 r1a8:6000 mem-loads:6000 cpu/event=0xe,inv,cmask=1/:6000 branches:6000",
		ATTR(4, 0x4f2e, 6000), ATTR(4, 0x1a8, 6000),
		ATTR(4, 0x1cd, 6000, .config1 = 3, .precise_ip = 2), ATTR(4, 0x180000e, 6000),
		ATTR(0, 4, 6000));
	EXPECT_STR(plan.cpu_type, "i386/arch_perfmon");
	EXPECT_ERROR(try("cpu/event=0x100/:6000"), "does not fit the 8 bits");
	fake.perfmon.eax = 3 | 8 << 8 | 4 << 24; // Only four bits of EBX are valid.
	EXPECT_OK(try("LLC_REFS:6000"));
	EXPECT_ERROR(try("LLC_MISSES:6000"), "withdraws");
	fake.perfmon.eax = 0;
	EXPECT_ATTRS("", ATTR(0, 0, 800000));
	EXPECT_STR(plan.cpu_type, "generic");
}

TEST(plan_on_alder_lake)
{
	make_machine("GenuineIntel", 0x90672);
	fake.perfmon = (struct op_cpuid){ PERFMON(6), 1 << 2 };
	add_pmu("cpu_atom", "type=10 cpus=4-7 caps/max_precise=1" INTEL_FORMAT);
	add_pmu("cpu_core", "type=4 cpus=0-3" INTEL_FORMAT);
	test_write_file(events_dir(), "cpus.adl",
			"GenuineIntel-6-97 new/adl CPU_CLK_UNHALTED Alder Lake");
	test_write_file(
		events_dir(), "new/adl/unit_masks",
		"name:big type:exclusive default:all\n\t0x01 extra:pebs all\n\t0x02 extra: wide\n"
		"name:small type:exclusive default:other\n\t0x04 extra: other\n\t0x08 extra:pebs all\n");
	test_write_file(events_dir(), "new/adl/events",
			"event:0xc2 pmu:cpu_core um:big minimum:500 name:uops\n"
			"event:0xc3 pmu:cpu_atom um:small minimum:500 name:uops\n");

	EXPECT_ATTRS("", ATTR(10, 0x3c, 800000), ATTR(4, 0x3c, 800000));
	EXPECT(plan.events.len == 1 && plan.counters.at[0].cpus.len == 4);
	EXPECT(plan.counters.at[0].cpus.at[0] == 4 && plan.counters.at[1].cpus.at[0] == 0);
	EXPECT_OK(try("UNHALTED_REFERENCE_CYCLES:6000"));
	EXPECT_ATTRS("instructions:500", ATTR(0, 0xa00000001, 500), ATTR(0, 0x400000001, 500));
	EXPECT_ATTRS("uops:500", ATTR(4, 0x1c2, 500, .precise_ip = 2),
		     ATTR(10, 0x8c3, 500, .precise_ip = 1));
	EXPECT_CONTAINS(test_warnings(), "precision 1, not 2");
	EXPECT_ATTRS("uops:500:wide", ATTR(4, 0x2c2, 500));
	EXPECT_CONTAINS(test_warnings(), "uops does not exist on the cpu_atom cores");
}

TEST(plan_on_family_10h_with_ibs)
{
	make_amd(0x100f42);
	EXPECT_ATTRS("L3_CACHE_MISSES:100000", ATTR(4, 0x40000f7e1, 100000));
	EXPECT_STR(plan.cpu_type, "x86-64/family10");
	EXPECT_ATTRS("IBS_OP_LOAD:100007:1:0:1 IBS_FETCH_ALL:50000 default IBS_OP_RESYNC:100007",
		     ATTR(11, 1 << 19, 100000), ATTR(10, UINT64_C(1) << 57, 50000),
		     ATTR(4, 0x76, 800000));
	EXPECT(plan.events.len == 4 && plan.events.at[3].counter == 0 &&
	       plan.events.at[1].counter == 1);
	EXPECT(!plan.events.at[0].kernel && plan.events.at[0].count == 100000);
	EXPECT(plan.counters.at[0].ibs == OP_IBS_OP && plan.cpu_family == 0x10);
	EXPECT_ATTRS("IBS_OP_ALL:100000:0", ATTR(11, 0, 100000));

	EXPECT_ERROR(try("IBS_OP_ALL:1048576"), "ERROR: IBS Op count is too large.");
	EXPECT_ERROR(try("IBS_OP_ALL:50000 IBS_OP_LOAD:60000"),
		     "All IBS Op must have the same count.");
	EXPECT_ERROR(try("IBS_OP_ALL:50000:0 IBS_OP_LOAD:50000"), "must have the same unitmask.");
	EXPECT_OK(op_tree_remove(test_format("%s/bus/event_source/devices/ibs_op", machine.sys)));
	EXPECT_ERROR(try("IBS_OP_ALL:50000"), "ERROR: No kernel support for IBS profiling.");
}

TEST(plan_on_zen_3_with_ibs)
{
	make_amd(0xa00f11);
	add_pmu("ibs_op", "format/swfilt=config2:0");
	EXPECT_ATTRS("IBS_OP_LOAD:2000001:1:0:1",
		     ATTR(11, 1 << 19, 2000000, .config2 = 1, .exclude_kernel = 1));
	EXPECT(plan.cpu_family == 0x19 && plan.cpu_model == 1);
	EXPECT_ATTRS("IBS_OP_LOAD:50000:1:0:1 IBS_OP_STORE:50000:1:1:0",
		     ATTR(11, 1 << 19, 50000, .config2 = 1));
	EXPECT_ERROR(try("IBS_OP_BANK_CONF_LOAD:50000"), "IBS_OP_BANK_CONF_LOAD has no meaning");
	EXPECT_ERROR(try("IBS_FETCH_ICACHE_MISSES:50000"),
		     "IBS_FETCH_ICACHE_MISSES has no meaning");
}

TEST(plan_on_big_little_arm)
{
	make_machine(NULL, 0);
	test_write_file(machine.sys, "devices/system/cpu/cpu0/regs/identification/midr_el1",
			"0x00000000410fd034\n");
	test_write_file(machine.sys, "devices/system/cpu/cpu2/regs/identification/midr_el1",
			"0x00000000411fd071\n");
	add_pmu("armv8_cortex_a53", "type=8 cpus=0-1 format/event=config:0-15");
	add_pmu("armv8_cortex_a57", "type=9 cpus=2-3 format/event=config:0-15");
	EXPECT_ATTRS("", ATTR(8, 0x11, 800000), ATTR(9, 0x11, 800000));
	EXPECT_STR(plan.cpu_type, "arm/armv8-ca53");
	EXPECT_ATTRS("EXT_MEM_REQ:100000", ATTR(8, 0xc0, 100000)); // The A53's own number.
	EXPECT_CONTAINS(test_warnings(), "armv8_cortex_a57");
}

TEST(plan_for_a_shared_pmu_takes_each_instance)
{
	make_intel(0x106a5, 4);
	add_pmu("imc_0", "type=20 cpumask=0,8 events/reads=event=4 format/event=config:0-7");
	add_pmu("imc_1", "type=21 cpumask=0,8 events/reads=event=4 format/event=config:0-7");
	add_pmu("imc_free", "type=22");
	request.counting = true;
	EXPECT_ATTRS("imc/reads/", ATTR(20, 4, 0), ATTR(21, 4, 0));
	EXPECT(plan.counters.at->shared && plan.counters.at->cpus.len == 2);
}

TEST(without_counters_the_timer_stands_in_for_cycles)
{
	make_machine("GenuineIntel", 0x106a5);
	fake.probe = ENOENT;
	test_write_file(machine.proc, "cpuinfo", "processor\t: 0\ncpu MHz\t\t: 2500.000\n");
	EXPECT_ERROR(try("LLC_MISSES:6000"), "LLC_MISSES needs hardware counters");
	EXPECT_ERROR(try("instructions:6000"), "needs hardware counters");
	EXPECT_ERROR(try("TIMER:9999"), "Count 9999 for event TIMER is below the minimum 10000");

	test_write_file(events_dir(), "cpus.broken", "none of these may be read\n\x01");
	EXPECT_ATTRS("", ATTR(1, 0, 250000));
	EXPECT_STR(plan.cpu_type, "timer");
	EXPECT_STR(plan.events.at->name, "TIMER");
	EXPECT_STR(plan.events.at->asked_name, "CPU_CLK_UNHALTED");
	EXPECT(plan.events.at->asked_count == 100000 && plan.events.at->clock);
	EXPECT_CONTAINS(plan.notice, "TIMER");
	EXPECT_ATTRS("cpu_clk_unhalted:5000000:thread:0:1",
		     ATTR(1, 0, 2000000, .exclude_kernel = 1));
	EXPECT_STR(plan.events.at->spec, "cpu_clk_unhalted:5000000:thread:0:1");
	EXPECT_ATTRS("CPU_CYCLES:200000 TIMER:0", ATTR(1, 0, 250000));
	request.callgraph = request.stack_copies = true;
	EXPECT_ATTRS("cycles:1000000 PAGE_FAULTS:1", ATTR(1, 0, 1000000), ATTR(1, 2, 1));
}

TEST(the_default_count_aims_at_the_timers_rates_and_a_costly_one_is_obeyed)
{
	make_intel(0x106a5, 4);
	test_write_file(machine.proc, "cpuinfo", "processor\t: 0\ncpu MHz\t\t: 3500.000\n");
	request.warn_of_cost = true;
	EXPECT_ATTRS("", ATTR(4, 0x3c, 900000));
	EXPECT_ATTRS("CPU_CLK_UNHALTED:500000", ATTR(4, 0x3c, 500000));
	EXPECT_STR(test_warnings(), "");
	EXPECT_ATTRS("CPU_CLK_UNHALTED:100000", ATTR(4, 0x3c, 100000));
	EXPECT_CONTAINS(test_warnings(), "about 35000 samples a second");
	request.callgraph = request.stack_copies = true;
	EXPECT_ATTRS("", ATTR(4, 0x3c, 3500000));
}

TEST(a_user_who_may_not_probe_still_gets_the_counters)
{
	make_intel(0x106a5, 4);
	fake.probe = EACCES;
	EXPECT_ATTRS("", ATTR(4, 0x3c, 800000));
}

TEST(bad_specs_get_the_legacy_message_and_the_nearest_names)
{
	make_intel(0x106a5, 4);
	static const char *const cases[][2] = {
		{ "LLC_MISES:6000", "Cannot find event LLC_MISES\nDid you mean LLC_MISSES" },
		{ "llc_ref:6000", "Did you mean LLC_REFS" },
		{ "LLC_REFS", "Invalid count for event LLC_REFS" },
		{ "LLC_REFS:6k", "Invalid event part 6k" },
		{ "LLC_REFS:-1", "Invalid event part -1" },
		{ "LLC_REFS:5999", "Count 5999 for event LLC_REFS is below the minimum 6000" },
		{ "LLC_REFS:6000:2", "Invalid unit mask 0x2 for event LLC_REFS" },
		{ "LLC_REFS:6000:0", "Invalid unit mask 0x0" },
		{ "LLC_REFS:6000::2", "Invalid event part 2" },
		{ "LLC_REFS:6000::0:0", "neither the kernel nor user" },
		{ "TIMER:10000:1", "Invalid unit mask 0x1 for event TIMER" },
		{ "INST_RETIRED:6000:anyp",
		  "Cannot find unit mask anyp for INST_RETIRED\nDid you mean any_p" },
	};
	for (size_t i = 0; i < OP_ARRAY_LEN(cases); i++)
		EXPECT_ERROR(try(cases[i][0]), cases[i][1]);
	request.callgraph = true;
	EXPECT_ERROR(try("LLC_REFS:89999"), "below the minimum 90000");
}

static void use_own_table(const char *events, const char *masks)
{
	make_intel(0xf06f0, 3);
	test_write_file(events_dir(), "cpus.own", "GenuineIntel-6-FF-[0-3] new/own - Own");
	test_write_file(events_dir(), "new/own/events", events);
	test_write_file(events_dir(), "new/own/unit_masks", masks);
}

TEST(a_number_that_several_masks_share_is_refused)
{
	use_own_table("event:0x10 um:s name:E", "name:s type:bitmask default:0x1\n\t0x1 extra: a\n"
						"\t0x1 extra:edge b\n\t0x2 extra:inv c");
	EXPECT_ERROR(try("E:1:1"), "Unit mask (0x1) is non unique.");
	EXPECT_ERROR(try("E:1:3"), "Ambiguous bitmask");
	EXPECT_ATTRS("E:1:b E:1:2 E:1:c E:1", ATTR(4, 0x40110, 1), ATTR(4, 0x210, 1),
		     ATTR(4, 0x800210, 1), ATTR(4, 0x110, 1));
	EXPECT_STR(plan.events.at[3].spec, "E:1::1:1");
}

TEST(counters_are_allocated_whatever_the_order)
{
	use_own_table(
		"event:1 um:z name:ANY\nevent:2 um:z counters:0,1 name:LOW\nevent:3 um:z counters:0 name:FIRST",
		"name:z type:mandatory default:0x0\n\t0x0 None");
	request.allocate_counters = true;
	EXPECT_OK(try("ANY:1 LOW:1 FIRST:1"));
	for (uint32_t i = 0; i < 3; i++)
		EXPECT_EQ(plan.events.at[i].allocated, 2 - i);
	EXPECT_ERROR(try("FIRST:1 FIRST:2"), "Couldn't allocate hardware counters");
}

TEST(event_lists_are_sorted_merged_and_limited)
{
	make_intel(0x106c2, 2);
	request.event_lists = true;
	EXPECT_ATTRS("LLC_REFS:06000:0,INST_RETIRED:6000 cpu/event=1,umask=2/:500,LLC_REFS:6000",
		     ATTR(4, 0xc0, 6000), ATTR(4, 0x4f2e, 6000), ATTR(4, 0x201, 500));
	EXPECT_ERROR(try("NIL:1"), "\nError retrieving info for event NIL:1");
	const char *list = "";
	for (int count = 1; count <= 24; count++)
		list = test_format("%sPAGE_FAULTS:%d,", list, count);
	EXPECT_OK(try(list));
	EXPECT_ERROR(try(test_format("%sPAGE_FAULTS:25", list)), "maximum of 24");
}

TEST(any_spec_is_refused_or_is_stored_in_a_form_that_means_the_same)
{
	make_intel(0x206c2, 4);
	static const char *const names[] = { "UOPS_RETIRED", "INST_RETIRED", "LSD", "TIMER",
					     "r3c",	     "cpu/",	     "" };
	static const char *const fields[] = { "",    "0", "1", "0x2", "2000000", "active_cycles",
					      "9e99" };
	unsigned accepted = 0;
	for (int round = 0; round < 300; round++) {
		const char *spec =
			test_format("%s:%s", names[test_random_below(OP_ARRAY_LEN(names))],
				    round % 4 ? "2000000" : fields[round % 7]);
		for (uint64_t more = test_random_below(4); more--;)
			spec = test_format("%s:%s", spec,
					   fields[test_random_below(OP_ARRAY_LEN(fields))]);
		op_auto(op_error) err = try(spec);
		if (err)
			continue;
		accepted++;
		expect_attrs(test_format("%s", plan.events.at->spec),
			     (struct perf_event_attr[]){ plan.counters.at->attr }, 1);
	}
	EXPECT(accepted > 20);
}
