// usage: digest ALGORITHM   Has the kernel hash zeros, for half a second of CPU time.
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: digest ALGORITHM");
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[1]);
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	if (algorithm < 0 || bind(algorithm, (struct sockaddr *)&address, sizeof(address)) != 0)
		err(1, "%s", argv[1]);
	int hash = accept(algorithm, NULL, NULL);
	static char zeros[1 << 18];
	while (clock() < CLOCKS_PER_SEC / 2)
		if (write(hash, zeros, sizeof(zeros)) < 0)
			err(1, "hashing with %s", argv[1]);
	return 0;
}
