// Which stretch of a profile time:FROM..TO means.
#pragma once

#include "libop/model/profile.h"
#include "pp/query/moment.h"

/** From the start of @profile's earliest slice to the end of its latest; zero if it has none. */
struct op_slice op_profile_duration(const struct op_profile *profile);
/** @from and @to in the time of @profile's slices. An open end is as far as times go. */
struct op_slice op_range_resolve(const struct op_profile *profile, struct op_moment from,
				 struct op_moment to);
