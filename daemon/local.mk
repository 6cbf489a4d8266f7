daemon_libdaemon_a_SOURCES += daemon/operf/foreground.c
daemon_libdaemon_a_SOURCES += daemon/operf/foreground.h
daemon_libdaemon_a_SOURCES += daemon/operf/messages.c
daemon_libdaemon_a_SOURCES += daemon/operf/messages.h
daemon_libdaemon_a_SOURCES += daemon/operf/processes.c
daemon_libdaemon_a_SOURCES += daemon/operf/processes.h
daemon_libdaemon_a_SOURCES += daemon/operf/signals.c
daemon_libdaemon_a_SOURCES += daemon/operf/signals.h
daemon_libdaemon_a_SOURCES += daemon/log.c
daemon_libdaemon_a_SOURCES += daemon/log.h
daemon_libdaemon_a_SOURCES += daemon/sampler.c
daemon_libdaemon_a_SOURCES += daemon/sampler.h

bin_PROGRAMS += bin/operf
bin_operf_SOURCES = daemon/operf.c
bin_operf_LDADD = $(LIBDAEMON)

bin_PROGRAMS += bin/oprofiled
bin_oprofiled_LDADD = $(LIBDAEMON)
bin_oprofiled_SOURCES = daemon/oprofiled.c
bin_oprofiled_SOURCES += daemon/oprofiled/arguments.c
bin_oprofiled_SOURCES += daemon/oprofiled/arguments.h
bin_oprofiled_SOURCES += daemon/oprofiled/state.c
bin_oprofiled_SOURCES += daemon/oprofiled/state.h
bin_oprofiled_SOURCES += daemon/oprofiled/server.c
bin_oprofiled_SOURCES += daemon/oprofiled/server.h
dist_man_MANS += doc/man/oprofiled.1
