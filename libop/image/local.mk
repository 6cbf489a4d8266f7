libop_libop_a_SOURCES += libop/image/binary.h
libop_libop_a_SOURCES += libop/image/find.h
libop_libop_a_SOURCES += libop/image/jit.h
libop_libop_a_SOURCES += libop/image/kallsyms.h
libop_libop_a_SOURCES += libop/image/store.h
libop_libop_a_SOURCES += libop/image/vdso.h
