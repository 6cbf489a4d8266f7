daemon_libdaemon_a_SOURCES += daemon/options.c
daemon_libdaemon_a_SOURCES += daemon/options.h
daemon_libdaemon_a_SOURCES += daemon/sampler.h
daemon_libdaemon_a_SOURCES += daemon/log.c
daemon_libdaemon_a_SOURCES += daemon/log.h
