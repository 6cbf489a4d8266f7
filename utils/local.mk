
bin_PROGRAMS += bin/opevents
bin_opevents_LDADD = $(LIBOP) $(JSON_LIBS) $(PFM_LIBS)
bin_opevents_SOURCES = utils/opevents.c
bin_opevents_SOURCES += utils/opevents/cpumap.c
bin_opevents_SOURCES += utils/opevents/import.c
bin_opevents_SOURCES += utils/opevents/import.h
bin_opevents_SOURCES += utils/opevents/libpfm4.c
bin_opevents_SOURCES += utils/opevents/mapfile.c
bin_opevents_SOURCES += utils/opevents/names.c
bin_opevents_SOURCES += utils/opevents/names.h
bin_opevents_SOURCES += utils/opevents/sources.h
bin_opevents_SOURCES += utils/opevents/table.c
bin_opevents_SOURCES += utils/opevents/table.h
bin_opevents_SOURCES += utils/opevents/write.c
bin_opevents_SOURCES += utils/opevents/write.h
if REPORTS
bin_opevents_SOURCES += utils/opevents/json.c
endif
