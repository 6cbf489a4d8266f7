bin_PROGRAMS += bin/optop
bin_optop_LDADD = $(LIBPP) $(NCURSES_LIBS)
bin_optop_SOURCES = pp/optop.c
bin_optop_SOURCES += pp/optop/browser.c
bin_optop_SOURCES += pp/optop/browser.h
bin_optop_SOURCES += pp/optop/feed.c
bin_optop_SOURCES += pp/optop/feed.h
bin_optop_SOURCES += pp/optop/loop.c
bin_optop_SOURCES += pp/optop/loop.h
bin_optop_SOURCES += pp/optop/messages.c
bin_optop_SOURCES += pp/optop/messages.h
bin_optop_SOURCES += pp/optop/operf.c
bin_optop_SOURCES += pp/optop/operf.h
bin_optop_SOURCES += pp/optop/options.c
bin_optop_SOURCES += pp/optop/options.h
bin_optop_SOURCES += pp/optop/rows.c
bin_optop_SOURCES += pp/optop/rows.h
bin_optop_SOURCES += pp/optop/screen.c
bin_optop_SOURCES += pp/optop/screen.h
bin_optop_SOURCES += pp/optop/summary.c
bin_optop_SOURCES += pp/optop/summary.h
bin_optop_SOURCES += pp/optop/display.h
bin_optop_SOURCES += pp/optop/window.c
bin_optop_SOURCES += pp/optop/window.h
if NCURSES
bin_optop_SOURCES += pp/optop/display.c
endif

dist_man_MANS += doc/man/optop.1
cli_tests += testsuite/cli/optop.sh
pp_unit_tests += testsuite/unit/optop-window.c pp/optop/window.c
