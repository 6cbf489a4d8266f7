// opcontrol: keeps the daemon's settings, starts it and tells it what to do.
#include "utils/opcontrol/actions.h"

int main(int argc, const char **argv)
{
	op_scoped(call_free) struct call call = { 0 };
	struct op_error *err = call_parse(argc, argv, &call);
	if (!err)
		err = perform_call(&call);
	return op_error_finish(err);
}
