pp_libpp_a_SOURCES += pp/symbol/demangle.h
pp_libpp_a_SOURCES += pp/symbol/symbolizer.h
