AC_PREREQ([2.69])
AC_INIT([reprofile], [0.1.0])
AC_CONFIG_SRCDIR([libop/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_AWK
AC_PROG_LN_S
AC_PROG_SED
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors]))
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
WARN_CFLAGS="$WARN_CFLAGS -Wno-format-nonliteral -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_ENABLE([reports], AS_HELP_STRING([--disable-reports],
	[build the recording side alone, without libbfd, libxml2 or json-c]), [], [enable_reports=yes])
AM_CONDITIONAL([REPORTS], [test "$enable_reports" = yes])
AS_IF([test "$enable_reports" = yes],
	[AC_DEFINE([OP_REPORTS], [1], [Define if the report tools and their libraries are built.])])

AC_ARG_ENABLE([static-bfd], AS_HELP_STRING([--enable-static-bfd],
	[link libbfd statically, as distributions that do not keep its ABI require]))

AC_ARG_WITH([systemdsystemunitdir], AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
	[where the service goes (default: PREFIX/lib/systemd/system)]),
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

# OP_MISSING(LIBRARY, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([OP_MISSING], [AC_MSG_ERROR([$1 is missing: install $2 (Debian) or $3 (Fedora)])])
# OP_LEFT_OUT(FEATURE, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([OP_LEFT_OUT], [AC_MSG_WARN([building without $1: install $2 (Debian) or $3 (Fedora)])])
# OP_REQUIRE(PREFIX, MODULE, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([OP_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [OP_MISSING([$2], [$3], [$4])])])

AS_IF([test -z "$PKG_CONFIG"], [OP_MISSING([pkg-config], [pkgconf], [pkgconf-pkg-config])])
OP_REQUIRE([POPT], [popt], [libpopt-dev], [popt-devel])
OP_REQUIRE([ELF], [libelf], [libelf-dev], [elfutils-libelf-devel])
OP_REQUIRE([DW], [libdw], [libdw-dev], [elfutils-devel])
OP_REQUIRE([ZSTD], [libzstd], [libzstd-dev], [libzstd-devel])
OP_REQUIRE([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])
AC_CHECK_HEADER([xxhash.h], [], [OP_MISSING([xxhash.h], [libxxhash-dev], [xxhash-devel])])
AC_SEARCH_LIBS([dlopen], [dl])

AS_IF([test "$enable_reports" = yes], [
	OP_REQUIRE([XML], [libxml-2.0], [libxml2-dev], [libxml2-devel])
	OP_REQUIRE([JSON], [json-c], [libjson-c-dev], [json-c-devel])
	OP_REQUIRE([LZMA], [liblzma], [liblzma-dev], [xz-devel])
	m4_include([pp/symbol/bfd.m4])
])
AC_SUBST([BFD_LIBS])

AC_ARG_WITH([ncurses], AS_HELP_STRING([--without-ncurses], [give optop only its batch mode]),
	[], [with_ncurses=check])
AS_IF([test "$enable_reports" = no], [with_ncurses=no])
AS_IF([test "$with_ncurses" != no], [PKG_CHECK_MODULES([NCURSES], [ncursesw],
	[AC_DEFINE([HAVE_NCURSESW], [1], [Define if optop can draw on a terminal.])],
	[AS_IF([test "$with_ncurses" = yes], [OP_MISSING([ncursesw], [libncurses-dev], [ncurses-devel])])])])
# The rest is feature macros, which would clash with _GNU_SOURCE's.
NCURSES_CFLAGS=`$PKG_CONFIG --cflags-only-I ncursesw 2>/dev/null`
AM_CONDITIONAL([NCURSES], [test -n "$NCURSES_LIBS"])

m4_include([daemon/source/bpf/bpf.m4])
m4_include([events/tables.m4])
m4_include([utils/opagent/jvmti.m4])

# Builds are reproducible: the version line's date follows SOURCE_DATE_EPOCH.
build_date=`LC_ALL=C date -u ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"} '+%b %e %Y'`
AC_DEFINE_UNQUOTED([OP_BUILD_DATE], ["$build_date"], [The date in the version line.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

# Last, where they are seen: the optional parts that were neither found nor turned off.
AS_IF([test -z "$PFM_LIBS" && test "$with_libpfm4" != no],
	[OP_LEFT_OUT([libpfm4's event tables], [libpfm4-dev], [libpfm-devel])])
AS_IF([test -z "$VENDOR_EVENTS" && test "$with_vendor_events,$can_import_lists" = check,yes],
	[AC_MSG_WARN([building without vendors' event tables and metrics: install linux-source-6.12 (Debian), or give --with-vendor-events])])
AS_IF([test -n "$bpf_missing"], [OP_LEFT_OUT([BPF, so stacks and waits cost more, and stacks end at 64 KB],
	[clang and libbpf-dev], [clang and libbpf-devel])])
AS_IF([test "$jdk" = no && test "$with_java" != no],
	[OP_LEFT_OUT([the Java agent], [default-jdk-headless], [java-latest-openjdk-devel])])
AS_IF([test -z "$NCURSES_LIBS" && test "$with_ncurses" != no],
	[OP_LEFT_OUT([optop's interactive screen], [libncurses-dev], [ncurses-devel])])
