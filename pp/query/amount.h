// An amount: samples, and their weight in the event's unit. Every share and order goes by weight.
#pragma once

#include "libop/model/profile.h"

struct op_amount {
	uint64_t samples, weight;
};

static inline struct op_amount op_amount_of(const struct op_count *count)
{
	return (struct op_amount){ count->samples, count->weight };
}

static inline void op_amount_add(struct op_amount *sum, struct op_amount more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

static inline double op_amount_percent(struct op_amount part, struct op_amount whole)
{
	return whole.weight ? 100 * ((double)part.weight / (double)whole.weight) : 0;
}
