# The Java agent is built where a JDK is found: --with-java, $JAVA_HOME, or the one of javac.
AC_ARG_WITH([java], AS_HELP_STRING([--with-java=JDK], [build the Java agent with this JDK]))
AC_MSG_CHECKING([for a JDK])
AS_CASE([$with_java],
	[no], [jdk=],
	[yes|""], [
		jdk=$JAVA_HOME
		AS_IF([test ! -f "$jdk/include/jvmti.h" && javac=`command -v javac`],
			[jdk=`readlink -f "$javac" | $SED 's|/bin/javac$||'`])],
	[jdk=$with_java])
AS_IF([test -n "$jdk" && test -f "$jdk/include/jvmti.h"],
	[JVMTI_CPPFLAGS="-isystem $jdk/include -isystem $jdk/include/linux"],
	[test -n "$with_java" && test "$with_java" != no],
	[OP_MISSING([jvmti.h], [default-jdk-headless], [java-latest-openjdk-devel])],
	[jdk=no])
AC_MSG_RESULT([$jdk])
AC_SUBST([JVMTI_CPPFLAGS])
AM_CONDITIONAL([JVMTI], [test "$jdk" != no])
