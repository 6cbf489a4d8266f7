// Descriptions for the events of OProfile's sessions, which stored only their numbers.
#pragma once

#include "pp/query/query.h"

/** Look up each selected event that has no description in its processor's event table. */
void op_query_describe_events(struct op_query *query);
