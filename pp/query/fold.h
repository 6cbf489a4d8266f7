// Folding: adding up the selected counts that a report does not tell apart.
#pragma once

#include "pp/query/query.h"

/**
 * Select again, and replace the query's counts by the result, added up to @grain (enum op_needs). A
 * grain finer than the options' needs requires their @looks_again.
 */
void op_query_fold(struct op_query *query, unsigned grain);

/**
 * For a format without weights. A count of wall time has at least one sample, however brief it is;
 * this gives the counts one for each period of their time together, and drops those left with none.
 */
void op_query_resample_wall(struct op_query *query);
