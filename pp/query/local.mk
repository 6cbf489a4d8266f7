pp_libpp_a_SOURCES += pp/query/callgraph.h
pp_libpp_a_SOURCES += pp/query/group.h
pp_libpp_a_SOURCES += pp/query/options.h
pp_libpp_a_SOURCES += pp/query/order.h
pp_libpp_a_SOURCES += pp/query/query.h
pp_libpp_a_SOURCES += pp/query/spec.h
pp_libpp_a_SOURCES += pp/query/table.h
