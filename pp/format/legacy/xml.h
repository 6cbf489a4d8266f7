// Shared by the files that write OProfile's XML. The schema is opreport.xsd.
#pragma once

#include "pp/format/legacy/listing.h"
#include "pp/format/legacy/xml-writer.h"

/** XML shows threads by nesting, so its own classes are only event and CPU. */
struct op_xml_class {
	uint32_t event, cpu;
};

struct op_xml_detail {
	uint64_t address, samples;
	uint32_t xml_class;
};

struct op_xml_details OP_VEC(struct op_xml_detail);

struct op_xml_report {
	struct op_xml xml;
	const struct op_report *report;
	struct op_symbol_listing listing;
	struct OP_VEC(struct op_xml_class) xml_classes;
	struct op_u32s xml_class_of; // By class of the listing.
	bool names_classes; // There is a <classes>, so counts say which they are of.
	/** The functions that have been referred to; an entry's index is the id. */
	struct OP_MAP(uint32_t, struct op_xml_details) symbols;
};

/** Open <profile>, work out the classes, and write all up to the first binary or process. */
void op_xml_put_setup(struct op_xml_report *doc);
/** The tables of symbols, details and bytes. */
void op_xml_put_tables(struct op_xml_report *doc);
/** A <count>, unless it is zero. In a detail it has a class attribute, even if an empty one. */
void op_xml_put_count(struct op_xml_report *doc, uint32_t xml_class, uint64_t samples,
		      bool in_detail);
