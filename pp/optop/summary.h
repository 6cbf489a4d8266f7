// The two lines above every screen: what is watched and when; and how much, and what is missing.
#pragma once

#include "pp/optop/rows.h"

void op_top_summarise(const struct op_top_selection *selection, struct op_screen *screen);
