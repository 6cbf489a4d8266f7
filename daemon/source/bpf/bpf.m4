# Part of configure.ac: whether the BPF source is built. Sets $bpf_missing to what it lacks, if any.

AC_ARG_WITH([bpf], AS_HELP_STRING([--without-bpf],
	[build without the BPF sampler: stacks and waits then cost more]), [], [with_bpf=check])
AC_ARG_VAR([BPF_CC], [clang 12 or later, to compile the BPF programs])

AS_CASE([$host_cpu], [x86_64], [BPF_ARCH=X86_64], [aarch64], [BPF_ARCH=ARM64])
AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [BPF_ARCH=])

bpf_missing=
AS_IF([test "$with_bpf" != no && test -n "$BPF_ARCH"], [
	PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [], [bpf_missing=libbpf])
	AC_CHECK_PROGS([BPF_CC], [clang])
	# The kernel's headers are those that the C compiler sees, which may be a cross compiler.
	BPF_INCLUDES=`LC_ALL=C $CC $CPPFLAGS -E -v -x c /dev/null 2>&1 |
		$SED -n '/^#include <...>/,/^End of/s/^ \(.*\)/-idirafter \1/p' | tr '\n' ' '`
	AC_MSG_CHECKING([whether BPF programs can be compiled])
	cat >conftest.c <<-END
		#include <linux/bpf.h>
		#include <bpf/bpf_helpers.h>
		enum e { value };
		long f(void) { return bpf_loop(__builtin_preserve_enum_value(*(enum e *)value, 1), 0, 0, 0); }
	END
	AS_IF([test -n "$bpf_missing"], [AC_MSG_RESULT([no])],
		[test -n "$BPF_CC" && $BPF_CC -target bpf -O2 -g $BPF_CFLAGS $BPF_INCLUDES \
			-c conftest.c -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1],
		[AC_MSG_RESULT([yes]); have_bpf=yes],
		[AC_MSG_RESULT([no]); bpf_missing=clang])
	rm -f conftest.c conftest.o
])
AS_IF([test "$have_bpf" != yes], [BPF_LIBS=])
AS_IF([test "$with_bpf" = yes && test "$have_bpf" != yes], [AC_MSG_ERROR(
	[--with-bpf needs x86-64 or arm64, and clang and libbpf-dev (Debian) or libbpf-devel (Fedora)])])
AC_SUBST([BPF_ARCH])
AC_SUBST([BPF_INCLUDES])
AM_CONDITIONAL([BPF], [test "$have_bpf" = yes])
