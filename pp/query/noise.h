// How far two measurements of one thing differ by chance.
#pragma once

#include "pp/query/amount.h"

/** A difference of more standard deviations than this arises by chance in one row of 370. */
#define OP_NOISE_SIGMAS 3

/** The amounts that one row had in the repetitions of one side. */
struct op_series {
	uint32_t runs; // Set this; a run in which the row had nothing need not be added.
	struct op_amount sum;
	double squares; // Of the weights.
};

void op_series_add(struct op_series *series, struct op_amount amount);
struct op_amount op_series_mean(const struct op_series *series);
/** The largest difference between the two mean weights that chance explains. */
double op_series_noise(const struct op_series *a, const struct op_series *b);
