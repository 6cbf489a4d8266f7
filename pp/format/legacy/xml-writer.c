// Writing XML through libxml2, with names made valid for it first.
#include "pp/format/legacy/xml-writer.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/base/buffer.h"
#include "libop/base/text.h"

static void check(struct op_xml *xml, int result)
{
	xml->failed |= result < 0;
}

// A full disk is left in the stream's error flag, for its owner to report with the file's name.
static int write_out(void *out, const char *data, int size)
{
	fwrite(data, 1, (size_t)size, out);
	return size;
}

struct op_xml op_xml_begin(FILE *out)
{
	struct op_xml xml = { xmlNewTextWriter(xmlOutputBufferCreateIO(write_out, NULL, out, NULL)),
			      false };
	check(&xml, xmlTextWriterSetIndent(xml.writer, 1));
	check(&xml, xmlTextWriterStartDocument(xml.writer, NULL, "UTF-8", NULL));
	return xml;
}

struct op_error *op_xml_finish(struct op_xml *xml)
{
	check(xml, xmlTextWriterEndDocument(xml->writer));
	xmlFreeTextWriter(op_steal(&xml->writer));
	return xml->failed ? op_error_new("libxml2 could not write the report") : NULL;
}

void op_xml_open(struct op_xml *xml, const char *element)
{
	check(xml, xmlTextWriterStartElement(xml->writer, BAD_CAST element));
}

void op_xml_close(struct op_xml *xml)
{
	check(xml, xmlTextWriterEndElement(xml->writer));
}

void op_xml_attribute(struct op_xml *xml, const char *name, const char *value)
{
	if (!value)
		return;
	op_autofree char *printable = op_text_printable(value, "");
	op_autovec struct op_buffer safe = { 0 };
	for (const char *c = printable; *c; c++) {
		// U+FFFE and U+FFFF are good UTF-8, but not characters of XML.
		if (op_text_after(c, "\xef\xbf\xbe") || op_text_after(c, "\xef\xbf\xbf"))
			op_buffer_printf(&safe, "\\xef\\xbf\\x%02x", (uint8_t)(c += 2)[0]);
		else
			op_vec_push(&safe, (uint8_t)*c);
	}
	check(xml, xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name,
					       BAD_CAST op_buffer_text(&safe)));
}

void op_xml_name_attribute(struct op_xml *xml, const char *name, const char *value)
{
	bool starts_well = isalpha((unsigned char)*value) || *value == '_';
	op_autofree char *safe = op_format("%s%s", starts_well ? "" : "_", value);
	for (char *c = safe; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-", *c))
			*c = '_';
	op_xml_attribute(xml, name, safe);
}

void op_xml_printf(struct op_xml *xml, const char *name, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	op_autofree char *value = op_vformat(format, args);
	va_end(args);
	op_xml_attribute(xml, name, value);
}

void op_xml_number(struct op_xml *xml, const char *name, uint64_t value)
{
	op_xml_printf(xml, name, "%" PRIu64, value);
}

void op_xml_content(struct op_xml *xml, const char *text)
{
	check(xml, xmlTextWriterWriteString(xml->writer, BAD_CAST text));
}
