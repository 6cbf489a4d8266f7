// SPDX-License-Identifier: LGPL-2.1-or-later
// Names a JVM's compiled code: java -agentpath:LIBDIR/oprofile/libjvmti_oprofile.so
#include <errno.h>
#include <jvmti.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/opagent/opagent.h"

#define UNUSED __attribute__((unused))

static op_agent_t agent;

static void release(jvmtiEnv *jvmti, void *memory)
{
	if (memory)
		(*jvmti)->Deallocate(jvmti, memory);
}

// The table is in no particular order. 0 if it has nothing at or before @location.
static unsigned line_at(const jvmtiLineNumberEntry *table, jint count, jlocation location)
{
	const jvmtiLineNumberEntry *best = NULL;
	for (jint i = 0; i < count; i++)
		if (table[i].start_location <= location &&
		    (!best || table[i].start_location > best->start_location))
			best = &table[i];
	return best ? (unsigned)best->line_number : 0;
}

// "java/util/Map.java" for the class "Ljava/util/Map$Entry;". The caller frees it.
static char *source_path(jvmtiEnv *jvmti, jclass class, const char *signature)
{
	char *file = NULL, *path = NULL;
	const char *slash = strrchr(signature, '/');
	if ((*jvmti)->GetSourceFileName(jvmti, class, &file) != JVMTI_ERROR_NONE ||
	    asprintf(&path, "%.*s%s", slash ? (int)(slash - signature) : 0, signature + 1, file) <
		    0)
		path = NULL;
	release(jvmti, file);
	return path;
}

static void write_lines(jvmtiEnv *jvmti, jmethodID method, const char *file, const void *code,
			jint map_length, const jvmtiAddrLocationMap *map)
{
	jvmtiLineNumberEntry *table = NULL;
	jint count = 0;
	struct debug_line_info *lines = calloc((size_t)map_length, sizeof(*lines));
	if (lines &&
	    (*jvmti)->GetLineNumberTable(jvmti, method, &count, &table) == JVMTI_ERROR_NONE) {
		for (jint i = 0; i < map_length; i++)
			lines[i] = (struct debug_line_info){ (uintptr_t)map[i].start_address,
							     line_at(table, count, map[i].location),
							     file };
		op_write_debug_line_info(agent, code, (size_t)map_length, lines);
	}
	release(jvmti, table);
	free(lines);
}

// The name is "Lpackage/Class;method(ARGUMENTS)RESULT", which the reports demangle.
static void JNICALL method_loaded(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
				  jint map_length, const jvmtiAddrLocationMap *map,
				  const void *details UNUSED)
{
	jclass class;
	char *owner = NULL, *name = NULL, *signature = NULL, *symbol;
	if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) == JVMTI_ERROR_NONE &&
	    (*jvmti)->GetClassSignature(jvmti, class, &owner, NULL) == JVMTI_ERROR_NONE &&
	    (*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL) == JVMTI_ERROR_NONE &&
	    asprintf(&symbol, "%s%s%s", owner, name, signature) >= 0) {
		op_write_native_code(agent, symbol, (uintptr_t)code, code, (unsigned)size);
		free(symbol);
		char *file = map && map_length > 0 ? source_path(jvmti, class, owner) : NULL;
		if (file)
			write_lines(jvmti, method, file, code, map_length, map);
		free(file);
	}
	release(jvmti, owner);
	release(jvmti, name);
	release(jvmti, signature);
}

static void JNICALL method_unloaded(jvmtiEnv *jvmti UNUSED, jmethodID method UNUSED,
				    const void *code)
{
	op_unload_native_code(agent, (uintptr_t)code);
}

// The interpreter and the stubs.
static void JNICALL code_generated(jvmtiEnv *jvmti UNUSED, const char *name, const void *code,
				   jint size)
{
	op_write_native_code(agent, name, (uintptr_t)code, code, (unsigned)size);
}

static bool subscribe(jvmtiEnv *jvmti)
{
	static const jvmtiCapabilities needed = { .can_generate_compiled_method_load_events = 1 };
	static const jvmtiCapabilities for_lines = { .can_get_line_numbers = 1,
						     .can_get_source_file_name = 1 };
	static const jvmtiEventCallbacks callbacks = { .CompiledMethodLoad = method_loaded,
						       .CompiledMethodUnload = method_unloaded,
						       .DynamicCodeGenerated = code_generated };
	static const jvmtiEvent events[] = { JVMTI_EVENT_COMPILED_METHOD_LOAD,
					     JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
					     JVMTI_EVENT_DYNAMIC_CODE_GENERATED };

	(*jvmti)->AddCapabilities(jvmti, &for_lines); // Names are of use without them.
	jvmtiError error =
		(*jvmti)->AddCapabilities(jvmti, &needed)
			?: (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	for (size_t i = 0; !error && i < sizeof(events) / sizeof(*events); i++)
		error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return !error;
}

static jvmtiEnv *start(JavaVM *vm)
{
	jvmtiEnv *jvmti = NULL;
	agent = agent ?: op_open_agent();
	if (!agent) {
		fprintf(stderr, "jvmti_oprofile: cannot create a jitdump file in /tmp: %s\n",
			strerror(errno));
		return NULL;
	}
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK || !subscribe(jvmti)) {
		fprintf(stderr,
			"jvmti_oprofile: this virtual machine does not report compiled code\n");
		return NULL;
	}
	return jvmti;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options UNUSED, void *reserved UNUSED)
{
	return start(vm) ? JNI_OK : JNI_ERR;
}

// jcmd PID JVMTI.agent_load: ask for all that was compiled before we came.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options UNUSED, void *reserved UNUSED)
{
	jvmtiEnv *jvmti = start(vm);
	if (!jvmti)
		return JNI_ERR;
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	return JNI_OK;
}
