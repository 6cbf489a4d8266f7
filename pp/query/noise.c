/*
 * Two things make equal programs differ: which moments happened to be sampled, and how the runs
 * themselves varied. The first follows from the number of samples. The second can be seen only in
 * repeated runs. A change is real if it exceeds both.
 */
#include "pp/query/noise.h"

#include <math.h>

void op_series_add(struct op_series *series, struct op_amount amount)
{
	op_amount_add(&series->sum, amount);
	series->squares += (double)amount.weight * (double)amount.weight;
}

static uint64_t divide_rounding(uint64_t sum, uint32_t runs)
{
	return sum / runs + (2 * (sum % runs) >= runs);
}

struct op_amount op_series_mean(const struct op_series *series)
{
	if (series->runs <= 1)
		return series->sum;
	return (struct op_amount){ divide_rounding(series->sum.samples, series->runs),
				   divide_rounding(series->sum.weight, series->runs) };
}

static double mean_weight(const struct op_series *series)
{
	return (double)series->sum.weight / OP_MAX(series->runs, 1);
}

// A count of n varies by its square root, and so the weight of n samples by weight / sqrt(n).
static double sampling_variance(const struct op_series *series)
{
	return series->sum.samples ? pow(mean_weight(series), 2) / (double)series->sum.samples : 0;
}

// The variance of one run's weight. It takes two runs to have one.
static double run_variance(const struct op_series *series)
{
	double deviations = series->squares - series->runs * pow(mean_weight(series), 2);
	return OP_MAX(deviations, 0) / (series->runs - 1);
}

// The value that Student's t exceeds, either way, one time in a hundred.
static double student_t(double degrees_of_freedom)
{
	static const double table[] = { 63.657, 9.925, 5.841, 4.604, 4.032,
					3.707,	3.499, 3.355, 3.250, 3.169 };
	size_t whole = (size_t)OP_MAX(degrees_of_freedom, 1);
	if (whole >= OP_ARRAY_LEN(table)) // The first terms of its series in 1 / degrees.
		return 2.576 + 4.917 / degrees_of_freedom + 10.1 / pow(degrees_of_freedom, 2);
	double fraction = OP_MAX(degrees_of_freedom, 1) - (double)whole;
	return table[whole - 1] * pow(table[whole] / table[whole - 1], fraction);
}

// Welch's test. A side of one run is taken to vary as much as the other side does.
static double run_noise(const struct op_series *a, const struct op_series *b)
{
	if (a->runs < 2 || b->runs < 2) {
		const struct op_series *repeated = a->runs < 2 ? b : a;
		if (repeated->runs < 2)
			return 0;
		return student_t(repeated->runs - 1) *
		       sqrt(run_variance(repeated) * (1 + 1.0 / repeated->runs));
	}
	double of_a = run_variance(a) / a->runs, of_b = run_variance(b) / b->runs;
	if (of_a + of_b == 0)
		return 0;
	double degrees =
		pow(of_a + of_b, 2) / (pow(of_a, 2) / (a->runs - 1) + pow(of_b, 2) / (b->runs - 1));
	return student_t(degrees) * sqrt(of_a + of_b);
}

double op_series_noise(const struct op_series *a, const struct op_series *b)
{
	return fmax(OP_NOISE_SIGMAS * sqrt(sampling_variance(a) + sampling_variance(b)),
		    run_noise(a, b));
}
