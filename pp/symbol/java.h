// Java methods, as JVMTI agents for OProfile name them.
#pragma once

/**
 * "long a.B.f(int[], java.lang.String)" for "La/B;f([ILjava/lang/String;)J", which the caller
 * frees; NULL if @name is not of that form.
 */
char *op_java_demangle(const char *name);
