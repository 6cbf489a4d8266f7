pp_libpp_a_SOURCES += pp/format/format.h
pp_libpp_a_SOURCES += pp/format/heading.h
