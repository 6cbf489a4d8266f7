libop_libop_a_SOURCES += libop/event/ibs.h
libop_libop_a_SOURCES += libop/event/open.h
libop_libop_a_SOURCES += libop/event/plan.h
