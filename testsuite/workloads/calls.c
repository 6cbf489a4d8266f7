// Calls getppid() 300 times from one function, and 200 times from another.
#include <unistd.h>

#define CALLER(name, times)                              \
	static __attribute__((noinline)) void name(void) \
	{                                                \
		for (int i = 0; i < (times); i++)        \
			getppid();                       \
	}

CALLER(ask_more, 300)
CALLER(ask_less, 200)

int main(void)
{
	ask_more();
	ask_less();
	return 0;
}
