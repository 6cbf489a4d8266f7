// The two parsers behind opcontrol: control messages and daemonrc.
#include "libop/session/control.h"

#include <sys/socket.h>

#include "testsuite/unit/harness.h"
#include "utils/opcontrol/settings.h"

TEST(a_control_message_arrives_whole_or_cut_to_a_packet)
{
	int ends[2];
	EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	op_autovec struct op_buffer packet = { 0 };
	struct op_control_message got;
	EXPECT_OK(
		op_control_send(ends[0], (struct op_control_message){ OP_CONTROL_SAVE, "run-1" }));
	EXPECT_OK(op_control_receive(ends[1], &packet, &got));
	EXPECT_EQ(got.code, OP_CONTROL_SAVE);
	EXPECT_STR(got.text, "run-1");

	const char *long_text = test_format("%20000s", "");
	EXPECT_OK(op_control_send(ends[0],
				  (struct op_control_message){ OP_CONTROL_FAILED, long_text }));
	EXPECT_OK(op_control_receive(ends[1], &packet, &got));
	EXPECT_EQ(strlen(got.text), OP_CONTROL_MAX_PACKET - 3);
	EXPECT_ERROR(op_control_decode("\2\0", 3, &got), "different releases");
}

TEST(only_well_formed_control_messages_are_taken)
{
	for (int round = 0; round < 20000; round++) {
		size_t size = test_random_below(6);
		op_autofree uint8_t *bytes = op_malloc(size);
		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)test_random_below(i == 1 ? 12 : 3);
		bool valid = size >= 3 && bytes[0] == 1 && bytes[1] < OP_CONTROL_CODE_COUNT &&
			     memchr(bytes + 2, 0, size - 2) == bytes + size - 1;
		struct op_control_message got;
		op_auto(op_error) err = op_control_decode(bytes, size, &got);
		EXPECT_EQ(!err, valid);
	}
}

TEST(any_daemonrc_that_is_taken_is_saved_in_a_form_that_reads_the_same)
{
	static const char *const keys[] = {
		"CALLGRAPH",	     "VMLINUX", "CHOSEN_EVENTS_0", "NR_CHOSEN",
		"CHOSEN_EVENTS_999", "SLICE",	"OTHER",	   ""
	};
	static const char *const pieces[] = {
		"1", "0x", "0", "a/b", " ", "\"", "#", "$", "\r", "="
	};
	unsigned taken = 0;
	for (int round = 0; round < 5000; round++) {
		op_autovec struct op_buffer text = { 0 };
		for (uint64_t lines = 1 + test_random_below(3); lines; lines--) {
			op_buffer_printf(&text,
					 "\n%s=", keys[test_random_below(OP_ARRAY_LEN(keys))]);
			for (uint64_t left = test_random_below(4); left; left--)
				op_buffer_printf(&text, "%s",
						 pieces[test_random_below(OP_ARRAY_LEN(pieces))]);
		}
		op_scoped(settings_free) struct settings first = { 0 }, second = { 0 };
		op_auto(op_error) err = settings_parse(op_buffer_text(&text), "rc", &first);
		if (err) {
			EXPECT_CONTAINS(op_error_message(err), " in rc.");
			continue;
		}
		taken++;
		op_autofree char *saved = settings_format(&first), *copy = op_strdup(saved);
		EXPECT(!strpbrk(saved, " \"#$\r"));
		EXPECT_OK(settings_parse(copy, "rc", &second));
		op_autofree char *again = settings_format(&second);
		EXPECT_STR(again, saved);
	}
	EXPECT(taken > 100);
}
