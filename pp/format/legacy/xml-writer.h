// libxml2's writer, for text that may hold anything. It remembers a failure, to be asked once.
#pragma once

#include <libxml/xmlwriter.h>

#include "libop/base/error.h"

struct op_xml {
	xmlTextWriter *writer;
	bool failed;
};

/** Start a document on @out. */
struct op_xml op_xml_begin(FILE *out);
/** Close the open elements, flush, and release the writer. */
OP_CHECKED struct op_error *op_xml_finish(struct op_xml *xml);

void op_xml_open(struct op_xml *xml, const char *element);
void op_xml_close(struct op_xml *xml);
/** What XML cannot hold is written as \xNN. For NULL there is no attribute. */
void op_xml_attribute(struct op_xml *xml, const char *name, const char *value);
/** The same for an attribute of type NCName: what it cannot hold becomes "_". */
void op_xml_name_attribute(struct op_xml *xml, const char *name, const char *value);
OP_PRINTF(3, 4) void op_xml_printf(struct op_xml *xml, const char *name, const char *format, ...);
void op_xml_number(struct op_xml *xml, const char *name, uint64_t value);
/** The open element's text, which must be ASCII. */
void op_xml_content(struct op_xml *xml, const char *text);
