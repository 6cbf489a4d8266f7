
bin_PROGRAMS += bin/opevents
bin_opevents_LDADD = $(LIBOP) $(JSON_LIBS) $(PFM_LIBS)
bin_opevents_SOURCES = utils/opevents.c
bin_opevents_SOURCES += utils/opevents/cpumap.c
bin_opevents_SOURCES += utils/opevents/import.c
bin_opevents_SOURCES += utils/opevents/import.h
bin_opevents_SOURCES += utils/opevents/libpfm4.c
bin_opevents_SOURCES += utils/opevents/lint.c
bin_opevents_SOURCES += utils/opevents/lint.h
bin_opevents_SOURCES += utils/opevents/linux.c
bin_opevents_SOURCES += utils/opevents/names.c
bin_opevents_SOURCES += utils/opevents/names.h
bin_opevents_SOURCES += utils/opevents/sources.h
bin_opevents_SOURCES += utils/opevents/table.c
bin_opevents_SOURCES += utils/opevents/table.h
bin_opevents_SOURCES += utils/opevents/vendor.c
bin_opevents_SOURCES += utils/opevents/vendor.h
bin_opevents_SOURCES += utils/opevents/write.c
bin_opevents_SOURCES += utils/opevents/write.h
if REPORTS
bin_opevents_SOURCES += utils/opevents/json-event.c
bin_opevents_SOURCES += utils/opevents/json-metric.c
bin_opevents_SOURCES += utils/opevents/json.c
bin_opevents_SOURCES += utils/opevents/json.h
bin_opevents_SOURCES += utils/opevents/mapfile.c
endif

bin_PROGRAMS += bin/ophelp
bin_ophelp_LDADD = $(LIBOP) $(XML_LIBS)
bin_ophelp_SOURCES = utils/ophelp.c
bin_ophelp_SOURCES += utils/ophelp/advice.c
bin_ophelp_SOURCES += utils/ophelp/advice.h
bin_ophelp_SOURCES += utils/ophelp/listing.c
bin_ophelp_SOURCES += utils/ophelp/listing.h
bin_ophelp_SOURCES += utils/ophelp/metrics.c
bin_ophelp_SOURCES += utils/ophelp/metrics.h
bin_ophelp_SOURCES += utils/ophelp/text.c
if REPORTS
bin_ophelp_SOURCES += utils/ophelp/xml.c
endif

bin_PROGRAMS += bin/ocount
bin_ocount_SOURCES = utils/ocount.c
bin_ocount_SOURCES += utils/ocount/counters.c
bin_ocount_SOURCES += utils/ocount/counters.h
bin_ocount_SOURCES += utils/ocount/report.c
bin_ocount_SOURCES += utils/ocount/report.h
bin_ocount_SOURCES += utils/ocount/run.c
bin_ocount_SOURCES += utils/ocount/run.h
bin_ocount_SOURCES += utils/ocount/target.c
bin_ocount_SOURCES += utils/ocount/target.h

bin_PROGRAMS += bin/op-check-perfevents
bin_op_check_perfevents_SOURCES = utils/op-check-perfevents.c
bin_op_check_perfevents_SOURCES += utils/self-test/check.c
bin_op_check_perfevents_SOURCES += utils/self-test/check.h
bin_op_check_perfevents_SOURCES += utils/self-test/counting.c
bin_op_check_perfevents_SOURCES += utils/self-test/page.c
bin_op_check_perfevents_SOURCES += utils/self-test/page.h
bin_op_check_perfevents_SOURCES += utils/self-test/sampling.c
bin_op_check_perfevents_SOURCES += utils/self-test/workloads.c
bin_op_check_perfevents_SOURCES += utils/self-test/workloads.h
pkglibexec_PROGRAMS += libexec/reprofile/opcontrol
libexec_reprofile_opcontrol_LDADD = $(LIBDAEMON)
libexec_reprofile_opcontrol_SOURCES = utils/opcontrol.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/actions.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/actions.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/call.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/call.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/daemon.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/daemon.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/home.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/home.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/settings.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/settings.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/setup.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/setup.h
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/status.c
libexec_reprofile_opcontrol_SOURCES += utils/opcontrol/status.h
bin_SCRIPTS += bin/opcontrol
CLEANFILES += bin/opcontrol
EXTRA_DIST += utils/opcontrol.in
bin/opcontrol: utils/opcontrol.in Makefile | libexec/reprofile/opcontrol$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) bin && $(SED) 's|@pkglibexecdir[@]|$(pkglibexecdir)|' \
		$(srcdir)/utils/opcontrol.in >$@.tmp && chmod +x $@.tmp && mv $@.tmp $@
dist_man_MANS += doc/man/opcontrol.1
