# Part of configure.ac: how to link libbfd and libiberty, as $BFD_LIBS.
AC_CHECK_HEADER([bfd.h], [], [OP_MISSING([bfd.h], [binutils-dev], [binutils-devel])])
AC_CHECK_HEADERS([libiberty/demangle.h], [],
	[AC_CHECK_HEADER([demangle.h], [], [OP_MISSING([libiberty], [libiberty-dev], [binutils-devel])])])

# Some builds of binutils have only the static library, which does not bring its own dependencies.
BFD_LIBS="-lbfd -liberty"
AS_IF([test "$enable_static_bfd" != yes],
	[AC_CHECK_LIB([bfd], [bfd_openr], [:], [enable_static_bfd=yes], [-liberty])])
AS_IF([test "$enable_static_bfd" = yes], [
	AC_CHECK_LIB([:libsframe.a], [sframe_decode], [sframe=-l:libsframe.a], [sframe=])
	BFD_LIBS="-l:libbfd.a $sframe -l:libiberty.a $ZLIB_LIBS $ZSTD_LIBS"
])

saved_libs=$LIBS LIBS="$BFD_LIBS $LIBS"
AC_CHECK_FUNC([bfd_openr], [], [OP_MISSING([libbfd], [binutils-dev], [binutils-devel])])
AC_CACHE_CHECK([whether libiberty is recent enough for libbfd], [op_cv_iberty_fits],
	[AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <bfd.h>]], [[
		bfd_init();
		bfd *file = bfd_openr("/proc/self/exe", 0);
		if (file) {
			bfd_check_format(file, bfd_object);
			bfd_close(file);
		}]])], [op_cv_iberty_fits=yes], [op_cv_iberty_fits=no], [op_cv_iberty_fits=yes])])
LIBS=$saved_libs
AS_IF([test "$op_cv_iberty_fits" = no], [
	AC_DEFINE([OP_OLD_LIBIBERTY], [1], [Define if libbfd crashes in an older libiberty.])
	BFD_LIBS="$BFD_LIBS -Wl,--wrap=objalloc_free"
])
