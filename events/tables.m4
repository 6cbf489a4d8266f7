# Part of configure.ac: which event tables the build imports. It needs $enable_reports.

AC_ARG_WITH([libpfm4], AS_HELP_STRING([--without-libpfm4],
	[do not import the event tables of the cores that libpfm4 knows]), [], [with_libpfm4=check])
AS_IF([test "$with_libpfm4" != no], [
	AC_CHECK_HEADER([perfmon/pfmlib.h], [AC_CHECK_LIB([pfm], [pfm_initialize], [PFM_LIBS=-lpfm])])
	AS_IF([test -n "$PFM_LIBS"],
		[AC_DEFINE([OP_HAVE_LIBPFM4], [1], [Define if opevents can import from libpfm4.])],
		[test "$with_libpfm4" = yes],
		[AC_MSG_ERROR([libpfm4 is missing: install libpfm4-dev (Debian) or libpfm-devel (Fedora)])])
])
AC_SUBST([PFM_LIBS])

AC_ARG_WITH([vendor-events], AS_HELP_STRING([--with-vendor-events=DIR],
	[also import the JSON event lists in DIR: Intel's perfmon or Linux's pmu-events/arch/ARCH]))
AS_IF([test "${with_vendor_events:-no}" != no], [
	test -d "$with_vendor_events" ||
		AC_MSG_ERROR([--with-vendor-events needs a folder, and $with_vendor_events is none])
	test "$enable_reports" = yes && test "$cross_compiling" != yes ||
		AC_MSG_ERROR([--with-vendor-events needs a native build without --disable-reports])
	VENDOR_EVENTS="'`cd "$with_vendor_events" && pwd`'"
])
AC_SUBST([VENDOR_EVENTS])

# A cross build cannot run its own opevents.
AM_CONDITIONAL([IMPORT_LIBPFM4], [test -n "$PFM_LIBS" && test "$cross_compiling" != yes])
AM_CONDITIONAL([IMPORT_EVENTS], [test -n "$PFM_LIBS$VENDOR_EVENTS" && test "$cross_compiling" != yes])
