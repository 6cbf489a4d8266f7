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

AC_ARG_WITH([vendor-events], AS_HELP_STRING([--with-vendor-events=SOURCE],
	[import the vendors' event lists from Linux's source, its tarball, or Intel's perfmon
	(default: the newest /usr/src/linux-source-*.tar.*)]), [], [with_vendor_events=check])
# A cross build cannot run its own opevents.
AS_IF([test "$enable_reports" = yes && test "$cross_compiling" != yes],
	[can_import_lists=yes], [can_import_lists=no])
AC_MSG_CHECKING([for vendors' event lists])
AS_CASE([$with_vendor_events,$can_import_lists],
	[no,*|check,no], [VENDOR_EVENTS=],
	[*,no], [AC_MSG_ERROR([--with-vendor-events needs a native build without --disable-reports])],
	[check,*|yes,*], [
		VENDOR_EVENTS=`ls -v /usr/src/linux-source-*.tar.* 2>/dev/null | tail -n 1`
		AS_IF([test -z "$VENDOR_EVENTS" && test "$with_vendor_events" = yes],
			[AC_MSG_ERROR([Linux's source is missing: install linux-source-6.12 (Debian)])])],
	[VENDOR_EVENTS=`realpath -e "$with_vendor_events"` ||
		AC_MSG_ERROR([--with-vendor-events needs a folder or a tarball, and $with_vendor_events is none])])
AC_MSG_RESULT([${VENDOR_EVENTS:-no}])
AC_SUBST([VENDOR_EVENTS])

AM_CONDITIONAL([IMPORT_LIBPFM4], [test -n "$PFM_LIBS" && test "$cross_compiling" != yes])
AM_CONDITIONAL([HAVE_VENDOR_EVENTS], [test -n "$VENDOR_EVENTS"])
AM_CONDITIONAL([VENDOR_TARBALL], [test -f "$VENDOR_EVENTS"])
