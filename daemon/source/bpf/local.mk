daemon_libdaemon_a_SOURCES += daemon/source/bpf/source.h

# kernel/ holds what runs in the kernel. It is compiled once, and becomes data of programs.c.
bpf_object = daemon/source/bpf/kernel/programs.bpf.o
bpf_sources = daemon/source/bpf/kernel/programs.bpf.c
bpf_sources += daemon/source/bpf/kernel/arch.h
bpf_sources += daemon/source/bpf/kernel/buffer.h
bpf_sources += daemon/source/bpf/kernel/python.h
bpf_sources += daemon/source/bpf/kernel/settings.h
bpf_sources += daemon/source/bpf/kernel/stack.h
bpf_sources += daemon/source/bpf/kernel/target.h
bpf_sources += daemon/source/bpf/kernel/task.h
bpf_sources += daemon/source/bpf/kernel/types.h
bpf_sources += daemon/source/bpf/kernel/waits.h
bpf_sources += daemon/source/capture.h
bpf_sources += daemon/source/wall/timeline.h
bpf_sources += libop/runtime/python/capture.h
bpf_sources += libop/runtime/python/walk.h
EXTRA_DIST += $(bpf_sources)

# -g gives the types by which libbpf relocates the programs.
bpf_flags = -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -DOP_BPF_$(BPF_ARCH) \
	-I$(top_srcdir) $(BPF_CFLAGS) $(BPF_INCLUDES)

if BPF
daemon_libdaemon_a_SOURCES += daemon/source/bpf/programs.c
daemon_libdaemon_a_SOURCES += daemon/source/bpf/programs.h
daemon_libdaemon_a_SOURCES += daemon/source/bpf/ring.c
daemon_libdaemon_a_SOURCES += daemon/source/bpf/ring.h
daemon_libdaemon_a_SOURCES += daemon/source/bpf/source.c
daemon_libdaemon_a_SOURCES += daemon/source/bpf/sweep.c
daemon_libdaemon_a_SOURCES += daemon/source/bpf/sweep.h
CLEANFILES += $(bpf_object)

$(bpf_object): $(bpf_sources)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(BPF_CC) $(bpf_flags) $(WARN_CFLAGS) -Wno-missing-prototypes \
		-fdebug-prefix-map=$(top_srcdir)/= -fdebug-compilation-dir=. \
		-c $(top_srcdir)/daemon/source/bpf/kernel/programs.bpf.c -o $@

daemon/source/bpf/programs.$(OBJEXT): $(bpf_object)
else
daemon_libdaemon_a_SOURCES += daemon/source/bpf/absent.c
endif

# What tools/lint gives clang-tidy for a *.bpf.c file.
.PHONY: lint-bpf-flags
lint-bpf-flags:
	$(info $(bpf_flags))
