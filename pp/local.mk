bin_PROGRAMS += bin/opreport
bin_opreport_SOURCES = pp/opreport.c pp/opreport-options.c pp/opreport-options.h
bin_opreport_LDADD = $(LIBPP)

bin_PROGRAMS += bin/opannotate
bin_opannotate_LDADD = $(LIBPP)
bin_opannotate_SOURCES = pp/opannotate.c
bin_opannotate_SOURCES += pp/opannotate/assembly.c
bin_opannotate_SOURCES += pp/opannotate/listing.c
bin_opannotate_SOURCES += pp/opannotate/listing.h
bin_opannotate_SOURCES += pp/opannotate/objdump.c
bin_opannotate_SOURCES += pp/opannotate/objdump.h
bin_opannotate_SOURCES += pp/opannotate/pieces.c
bin_opannotate_SOURCES += pp/opannotate/pieces.h
bin_opannotate_SOURCES += pp/opannotate/source.c

bin_PROGRAMS += bin/opgprof
bin_opgprof_LDADD = $(LIBPP)
bin_opgprof_SOURCES = pp/opgprof.c
bin_opgprof_SOURCES += pp/opgprof/gmon.c
bin_opgprof_SOURCES += pp/opgprof/gmon.h

EXTRA_DIST += testsuite/workloads/listed.s
cli_tests += testsuite/cli/annotate.sh
bin_PROGRAMS += bin/oparchive
bin_oparchive_LDADD = $(LIBPP)
bin_oparchive_SOURCES = pp/oparchive.c
bin_oparchive_SOURCES += pp/oparchive/archive.c
bin_oparchive_SOURCES += pp/oparchive/archive.h
bin_oparchive_SOURCES += pp/oparchive/images.c
bin_oparchive_SOURCES += pp/oparchive/images.h
bin_oparchive_SOURCES += pp/oparchive/samples.c
bin_oparchive_SOURCES += pp/oparchive/samples.h

bin_PROGRAMS += bin/opimport
bin_opimport_LDADD = $(LIBPP)
bin_opimport_SOURCES = pp/opimport.c
bin_opimport_SOURCES += pp/opimport/session.c
bin_opimport_SOURCES += pp/opimport/session.h
dist_man_MANS += doc/man/oparchive.1
dist_man_MANS += doc/man/opimport.1
cli_tests += testsuite/cli/opcontrol.sh
cli_tests += testsuite/cli/opcontrol-faults.sh
cli_tests += testsuite/cli/oparchive.sh
dist_man_MANS += doc/man/opreport.1
dist_man_MANS += doc/man/opannotate.1
dist_man_MANS += doc/man/opgprof.1
