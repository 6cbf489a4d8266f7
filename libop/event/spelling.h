// Vendors' spellings of events: EVENT.MASK, and either letter case.
#pragma once

#include "libop/event/catalog.h"
#include "libop/event/spec.h"

/**
 * Give @spec the name and the mask name that @catalog's table has for it. A spec that is already so
 * spelt, that the kernel knows by its name, or that fits no event, is left alone.
 */
OP_CHECKED struct op_error *op_catalog_respell(const struct op_catalog *catalog,
					       struct op_pool *pool, struct op_event_spec *spec);
