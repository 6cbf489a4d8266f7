// Advice on getting names, where much of a profile has none.
#pragma once

#include "pp/query/query.h"

/**
 * Warn of the largest piece of unnamed code, if it is large, and say what would name it. The counts
 * must tell functions and programs apart.
 */
void op_query_hint_at_names(struct op_query *query, bool generated_only);
