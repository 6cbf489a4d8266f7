libop_libop_a_SOURCES += libop/profile/profile.c
libop_libop_a_SOURCES += libop/profile/profile.h
libop_libop_a_SOURCES += libop/profile/reader.h
libop_libop_a_SOURCES += libop/profile/writer.h
