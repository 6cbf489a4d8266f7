// usage: lifecycle SCENARIO ARG...   Changes its address space, or its name, under a recorder.
// A LIBRARY is ratio.c built with -shared -Dmain=run; each is run for 0.3 s.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	return library;
}

static void *run(void *library)
{
	char until[32];
	snprintf(until, sizeof(until), "%f", (double)clock() / CLOCKS_PER_SEC + 0.3);
	((int (*)(int, char **))dlsym(library, "run"))(2, (char *[]){ "run", until, NULL });
	return NULL;
}

// LIBRARY...: prints where each lay.
static void reload(char **args)
{
	for (; *args; args++) {
		void *library = load(*args);
		printf("%p\n", dlsym(library, "run"));
		run(library);
		dlclose(library);
	}
}

// LIBRARY PROGRAM ARG...
static void execute(char **args)
{
	run(load(args[0]));
	execv(args[1], args + 1);
	err(1, "%s", args[1]);
}

static pthread_t main_thread;

static void *outlive(void *path)
{
	pthread_join(main_thread, NULL);
	return run(load(path));
}

// LIBRARY, which is loaded once the main thread has gone.
static void leave_first(char **args)
{
	pthread_t thread;
	main_thread = pthread_self();
	pthread_create(&thread, NULL, outlive, args[0]);
	pthread_exit(NULL);
}

static void move_to(const cpu_set_t *allowed, int first, int step)
{
	int cpu = first;
	while (!CPU_ISSET(cpu, allowed))
		cpu += step;
	cpu_set_t one = { 0 };
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

// LIBRARY: a child maps it on the last CPU and runs it on the first, whose ring is read earlier.
static void migrate(char **args)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	move_to(&allowed, CPU_SETSIZE - 1, -1);
	void *library = load(args[0]);
	move_to(&allowed, 0, 1);
	run(library);
}

static int make_anonymous(struct dl_phdr_info *object, size_t info_size, void *path)
{
	(void)info_size;
	for (int i = 0; i < object->dlpi_phnum && strcmp(object->dlpi_name, path) == 0; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		size_t slack = segment->p_vaddr % (size_t)getpagesize(),
		       size = segment->p_memsz + slack;
		char *text = (char *)(object->dlpi_addr + segment->p_vaddr - slack);
		char copy[size];
		memcpy(copy, text, size);
		if (mmap(text, size, PROT_READ | PROT_WRITE,
			 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != text)
			err(1, "mmap");
		memcpy(text, copy, size);
		mprotect(text, size, PROT_READ | PROT_EXEC);
		__builtin___clear_cache(text, text + size);
	}
	return 0;
}

// LIBRARY, whose text is moved to anonymous memory, as is done to get huge pages.
static void remap(char **args)
{
	void *library = load(args[0]);
	dl_iterate_phdr(make_anonymous, args[0]);
	run(library);
}

// NAME LIBRARY
static void rename_task(char **args)
{
	prctl(PR_SET_NAME, args[0]);
	run(load(args[1]));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **args);
	} scenarios[] = {
		{ "reload", reload },	{ "exec", execute }, { "leave-first", leave_first },
		{ "migrate", migrate }, { "remap", remap },  { "rename", rename_task },
	};
	for (size_t i = 0; argc > 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].play(argv + 2);
			return 0;
		}
	}
	errx(2, "no such scenario");
}
