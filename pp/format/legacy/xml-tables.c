// The end of the XML report: what the symbols above refer to.
#include <ctype.h>
#include <inttypes.h>

#include "libop/base/text.h"
#include "pp/format/legacy/xml.h"

void op_xml_put_count(struct op_xml_report *doc, uint32_t xml_class, uint64_t samples,
		      bool in_detail)
{
	if (!samples)
		return;
	op_xml_open(&doc->xml, "count");
	if (doc->names_classes)
		op_xml_printf(&doc->xml, "class", "c%" PRIu32, xml_class);
	else if (in_detail)
		op_xml_attribute(&doc->xml, "class", "");
	op_autofree char *text = op_format("%" PRIu64, samples);
	op_xml_content(&doc->xml, text);
	op_xml_close(&doc->xml);
}

static void put_address(struct op_xml *xml, const char *name, uint64_t address)
{
	op_xml_printf(xml, name, "%0*" PRIx64, address > UINT32_MAX ? 16 : 8, address);
}

static struct op_location symbol_location(struct op_xml_report *doc, uint32_t function)
{
	return doc->report->debug_info ? op_query_function_location(doc->listing.query, function)
				       : (struct op_location){ 0 };
}

static void put_symbol(struct op_xml_report *doc, size_t id)
{
	struct op_query *query = doc->listing.query;
	uint32_t function = doc->symbols.at[id].key;
	struct op_location location = symbol_location(doc, function);
	op_xml_open(&doc->xml, "symboldata");
	op_xml_number(&doc->xml, "id", id);
	op_xml_attribute(&doc->xml, "name", op_query_function_label(query, function));
	op_xml_attribute(&doc->xml, "file", location.file);
	if (location.file)
		op_xml_number(&doc->xml, "line", location.line);
	put_address(&doc->xml, "startingaddr",
		    op_function_address(op_query_function(query, function)));
	op_xml_close(&doc->xml);
}

static void put_details(struct op_xml_report *doc, size_t id)
{
	uint32_t function = doc->symbols.at[id].key;
	const struct op_xml_details *details = &doc->symbols.at[id].value;
	struct op_symtab *table = op_query_function(doc->listing.query, function)->table;
	const char *own_file = symbol_location(doc, function).file;
	op_xml_open(&doc->xml, "symboldetails");
	op_xml_number(&doc->xml, "id", id);
	op_each(detail, details) {
		struct op_location location = { 0 };
		if (doc->report->debug_info)
			location = op_symtab_locate(table, detail->address);
		op_xml_open(&doc->xml, "detaildata");
		op_xml_number(&doc->xml, "id", (uint64_t)(detail - details->at));
		put_address(&doc->xml, "vmaoffset", detail->address);
		if (!op_streq(location.file, own_file))
			op_xml_attribute(&doc->xml, "file", location.file);
		if (location.file)
			op_xml_number(&doc->xml, "line", location.line);
		op_xml_put_count(doc, detail->xml_class, detail->samples, true);
		op_xml_close(&doc->xml);
	}
	op_xml_close(&doc->xml);
}

// The schema allows no empty table, so this one is opened by its first entry.
static void put_bytes_table(struct op_xml_report *doc)
{
	bool opened = false;
	for (size_t id = 0; id < doc->symbols.len; id++) {
		const struct op_function *function =
			op_query_function(doc->listing.query, doc->symbols.at[id].key);
		const uint8_t *code =
			function->symbol ? op_symtab_code(function->table, function->symbol) : NULL;
		if (!code)
			continue;
		if (!opened)
			op_xml_open(&doc->xml, "bytestable");
		opened = true;
		op_autofree char *hex = op_text_hex(code, (size_t)function->symbol->size);
		for (char *digit = hex; *digit; digit++)
			*digit = (char)toupper(*digit);
		op_xml_open(&doc->xml, "bytes");
		op_xml_number(&doc->xml, "id", id);
		op_xml_content(&doc->xml, hex);
		op_xml_close(&doc->xml);
	}
	if (opened)
		op_xml_close(&doc->xml);
}

void op_xml_put_tables(struct op_xml_report *doc)
{
	op_xml_open(&doc->xml, "symboltable");
	for (size_t id = 0; id < doc->symbols.len; id++)
		put_symbol(doc, id);
	op_xml_close(&doc->xml);
	if (!doc->report->details)
		return;
	op_xml_open(&doc->xml, "detailtable");
	for (size_t id = 0; id < doc->symbols.len; id++)
		put_details(doc, id);
	op_xml_close(&doc->xml);
	put_bytes_table(doc);
}
