// A field of --format=csv.
#pragma once

#include <stdio.h>

/** Write @text, quoted if need be, such that a spreadsheet takes it as text. NULL is nothing. */
void op_csv_put(const char *text, FILE *out);
