pp_libpp_a_SOURCES += pp/format/columns.c
pp_libpp_a_SOURCES += pp/format/csv.c
pp_libpp_a_SOURCES += pp/format/folded.c
pp_libpp_a_SOURCES += pp/format/format.c
pp_libpp_a_SOURCES += pp/format/format.h
pp_libpp_a_SOURCES += pp/format/heading.c
pp_libpp_a_SOURCES += pp/format/heading.h
pp_libpp_a_SOURCES += pp/format/html.c
pp_libpp_a_SOURCES += pp/format/json.c
pp_libpp_a_SOURCES += pp/format/json.h
pp_libpp_a_SOURCES += pp/format/pprof.c
pp_libpp_a_SOURCES += pp/format/protobuf.h
pp_libpp_a_SOURCES += pp/format/stream.c
include pp/format/page/local.mk
dist_doc_DATA += pp/format/opreport.xsd
