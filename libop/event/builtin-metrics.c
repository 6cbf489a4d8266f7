// The metrics that need no table, since they use only events that the kernel names.
#include "libop/event/metrics.h"

#define PERCENT .unit = "%", .scale = 100
#define PLAIN .unit = "", .scale = 1

static const struct op_metric general[] = {
	{ "ipc", "Instructions per cycle", "instructions / cycles", "Basic", PLAIN },
	{ "cpi", "Cycles per instruction", "cycles / instructions", PLAIN },
	{ "branch_miss_ratio", "The share of branches that were predicted wrongly",
	  "branch-misses / branches", "Basic,MissRatios", PERCENT },
	{ "cache_miss_ratio", "The share of cache-references that missed",
	  "cache-misses / cache-references", "Basic,MissRatios", PERCENT },
	{ "l1d_load_miss_ratio", "The share of loads that missed the first-level data cache",
	  "L1-dcache-load-misses / L1-dcache-loads", "MissRatios", PERCENT },
	{ "llc_load_miss_ratio", "The share of loads from the last-level cache that missed it",
	  "LLC-load-misses / LLC-loads", "MissRatios", PERCENT },
	{ "dtlb_load_miss_ratio", "The share of loads that missed the data TLB",
	  "dTLB-load-misses / dTLB-loads", "MissRatios", PERCENT },
};

// Since Ice Lake, Intel's larger cores divide the issue slots themselves, in a register that the
// kernel shows as these events. A processor that is newer than its table's formulas still has them.
#define SHARE(event)                                                          \
	"topdown\\-" event " / (topdown\\-retiring + topdown\\-bad\\-spec + " \
	"topdown\\-fe\\-bound + topdown\\-be\\-bound)"

static const struct op_metric topdown[] = {
	{ "tma_retiring", "Issue slots that went to work which retired", SHARE("retiring"),
	  "TopdownL1", PERCENT },
	{ "tma_bad_speculation", "Issue slots lost to work which was thrown away",
	  SHARE("bad\\-spec"), "TopdownL1", PERCENT },
	{ "tma_frontend_bound", "Issue slots for which the front end delivered nothing",
	  SHARE("fe\\-bound"), "TopdownL1", PERCENT },
	{ "tma_backend_bound", "Issue slots in which the back end could take nothing",
	  SHARE("be\\-bound"), "TopdownL1", PERCENT },
	{ "tma_heavy_operations", "Retiring: instructions of two or more operations",
	  SHARE("heavy\\-ops"), "TopdownL2", PERCENT },
	{ "tma_light_operations", "Retiring: instructions of one operation",
	  "max(tma_retiring - tma_heavy_operations, 0)", "TopdownL2", PERCENT },
	{ "tma_branch_mispredicts", "Bad speculation: branches that were predicted wrongly",
	  SHARE("br\\-mispredict"), "TopdownL2", PERCENT },
	{ "tma_machine_clears", "Bad speculation: other flushes of the pipeline",
	  "max(tma_bad_speculation - tma_branch_mispredicts, 0)", "TopdownL2", PERCENT },
	{ "tma_fetch_latency", "Front end: cycles in which it delivered nothing",
	  SHARE("fetch\\-lat"), "TopdownL2", PERCENT },
	{ "tma_fetch_bandwidth", "Front end: cycles in which it delivered too little",
	  "max(tma_frontend_bound - tma_fetch_latency, 0)", "TopdownL2", PERCENT },
	{ "tma_memory_bound", "Back end: waiting for loads and stores", SHARE("mem\\-bound"),
	  "TopdownL2", PERCENT },
	{ "tma_core_bound", "Back end: waiting for execution units",
	  "max(tma_backend_bound - tma_memory_bound, 0)", "TopdownL2", PERCENT },
};

void op_metrics_add_builtin(struct op_metrics *metrics, bool with_topdown)
{
	op_each(metric, &metrics->all)
		with_topdown &= !op_metric_in_group(metric, "TopdownL1");
	for (size_t i = 0; i < OP_ARRAY_LEN(general); i++)
		op_vec_push(&metrics->all, general[i]);
	for (size_t i = 0; with_topdown && i < OP_ARRAY_LEN(topdown); i++)
		op_vec_push(&metrics->all, topdown[i]);
}
