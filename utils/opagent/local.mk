# These run inside other programs, so they link nothing from libop, and are under the LGPL.
agentdir = $(libdir)/oprofile
agent_LTLIBRARIES = utils/opagent/libopagent.la
include_HEADERS = utils/opagent/opagent.h
utils_opagent_libopagent_la_SOURCES = utils/opagent/opagent.c
utils_opagent_libopagent_la_SOURCES += utils/opagent/dump.c
utils_opagent_libopagent_la_SOURCES += utils/opagent/dump.h
utils_opagent_libopagent_la_LDFLAGS = -version-info 1:0:0 \
	-Wl,--version-script=$(top_srcdir)/utils/opagent/opagent.map
EXTRA_utils_opagent_libopagent_la_DEPENDENCIES = utils/opagent/opagent.map
EXTRA_DIST += utils/opagent/opagent.map utils/opagent/opagent.pc.in
# The tests' workloads include <opagent.h>, as users do.
LINT_CPPFLAGS += -I$(abs_top_srcdir)/utils/opagent

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = utils/opagent/opagent.pc
CLEANFILES += utils/opagent/opagent.pc
utils/opagent/opagent.pc: utils/opagent/opagent.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|[@]libdir@|$(libdir)|' \
		-e 's|[@]includedir@|$(includedir)|' -e 's|[@]VERSION@|$(VERSION)|' \
		$(top_srcdir)/utils/opagent/opagent.pc.in >$@

if JVMTI
agent_LTLIBRARIES += utils/opagent/libjvmti_oprofile.la
utils_opagent_libjvmti_oprofile_la_SOURCES = utils/opagent/jvmti.c
utils_opagent_libjvmti_oprofile_la_CPPFLAGS = $(AM_CPPFLAGS) $(JVMTI_CPPFLAGS)
utils_opagent_libjvmti_oprofile_la_LIBADD = utils/opagent/libopagent.la
LINT_CPPFLAGS += $(JVMTI_CPPFLAGS)
endif
