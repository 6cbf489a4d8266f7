pp_libpp_a_SOURCES += pp/format/format.h
pp_libpp_a_SOURCES += pp/format/heading.h
pp_libpp_a_SOURCES += pp/format/folded.c
pp_libpp_a_SOURCES += pp/format/html.c
pp_libpp_a_SOURCES += pp/format/pprof.c
pp_libpp_a_SOURCES += pp/format/protobuf.h
include pp/format/page/local.mk
