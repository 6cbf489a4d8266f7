// The listing as text, in OProfile's layout.
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "utils/ophelp/listing.h"

#define LINE_WIDTH 99
#define TAB_WIDTH 8
#define MASK_INDENT 14

static void print_safely(const char *text)
{
	op_autofree char *printable = op_text_printable(text, "\n");
	fputs(printable, stdout);
}

// After a tab; further lines are indented by @indent spaces. @tail is never broken.
static void print_wrapped(const char *text, const char *tail, int indent)
{
	op_autofree char *printable = op_text_printable(text, "\t");
	char *rest = printable;
	size_t column = TAB_WIDTH;
	putchar('\t');
	for (const char *word; (word = op_text_word(&rest)) || (word = op_steal(&tail));) {
		if (column > TAB_WIDTH && column + 1 + strlen(word) > LINE_WIDTH) {
			printf("\n%*s", indent, "");
			column = (size_t)indent;
		} else if (column > TAB_WIDTH) {
			putchar(' ');
			column++;
		}
		fputs(word, stdout);
		column += strlen(word);
	}
	putchar('\n');
}

void listing_print_paragraph(const char *text)
{
	print_wrapped(text, NULL, TAB_WIDTH);
}

static void print_counters(const struct op_event_def *event, uint32_t all)
{
	if (listing_ext(event)) {
		printf("(ext: %s)", listing_ext(event));
		return;
	}
	const char *before = "(counter: ";
	for (unsigned i = 0; event->counters != all && i < OP_MAX_COUNTERS; i++) {
		if (event->counters >> i & 1) {
			printf("%s%u", before, i);
			before = ", ";
		}
	}
	fputs(event->counters == all ? "(counter: all)" : ")", stdout);
	op_autofree char *pmu = event->pmu ? op_format(" (pmu: %s)", event->pmu) : op_strdup("");
	print_safely(pmu);
}

static void print_masks(const struct op_mask_set *set)
{
	op_autofree char *number = op_format("0x%x", set->default_value);
	fputs("\tUnit masks (default ", stdout);
	print_safely(set->default_name ? set->default_name : number);
	puts(")\n\t----------");
	op_each(mask, &set->entries) {
		op_autofree char *name = mask->name ? op_format("(name=%s)", mask->name) : NULL;
		op_autofree char *line = op_format("0x%02x: %s %s", mask->value, name ? name : "",
						   mask->description);
		print_wrapped(line, NULL, MASK_INDENT);
	}
}

void listing_print_text(const struct listing *listing)
{
	op_autofree char *heading = op_format("%s\n\n%s\n\n", listing->title, listing->notes);
	print_safely(heading);
	op_each(event, &listing->events) {
		print_safely(event->name);
		fputs(": ", stdout);
		print_counters(event, listing->all_counters);
		putchar('\n');
		op_autofree char *minimum = op_format("(min count: %" PRIu64 ")", event->minimum);
		print_wrapped(event->description, minimum, TAB_WIDTH);
		if (listing_shows_masks(event))
			print_masks(event->masks);
	}
}
