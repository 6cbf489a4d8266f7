libop_libop_a_SOURCES += libop/model/copy.c
libop_libop_a_SOURCES += libop/model/copy.h
libop_libop_a_SOURCES += libop/model/merge.c
libop_libop_a_SOURCES += libop/model/merge.h
libop_libop_a_SOURCES += libop/model/profile.c
libop_libop_a_SOURCES += libop/model/profile.h
