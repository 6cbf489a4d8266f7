libop_libop_a_SOURCES += libop/legacy/session.h
