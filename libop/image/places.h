/*
 * Where a build might be. Private to this folder. Each source only proposes paths, cheapest and
 * most trusted first; find.c believes none of them until it has looked inside.
 */
#pragma once

#include <sys/types.h>

#include "libop/base/pool.h"
#include "libop/image/find.h"

/** For a place that the user or the system vouches for, whoever owns the file. */
#define OP_VOUCHED_FOR ((uid_t)0)

struct op_place {
	const char *path; // In the finder's pool.
	uid_t owner; // Who could have forged the build-id of a store's copy.
};

struct op_places OP_VEC(struct op_place);

struct op_place_query {
	const char *path; // As in struct op_wanted.
	const char *id; // The build-id, else the digest, else NULL. Safe in a file name.
	bool is_build_id;
	const char *debug_link; // The name of the debug file, where that is what is wanted.
	const char *binary; // Where the file with that link was found.
	bool debug_file;
};

/** Every file below some folders, listed when first needed. */
struct op_file_tree {
	bool listed;
	struct op_strings paths;
	struct op_strings build_ids; // Of @paths: "" for none, NULL for what is not ELF.
};

struct op_finder {
	struct op_search_path search;
	struct op_pool pool;
	bool stores_checked;
	struct op_strings stores;
	struct op_file_tree image_path, modules;
	struct OP_MAP(const char *, uid_t) owners; // Of the copies that have been handed out.
	struct OP_MAP(const char *, int) unpacked; // Compressed modules' memfds.
};

typedef void op_place_source(struct op_finder *finder, const struct op_place_query *query,
			     struct op_places *places);
/** NULL-terminated. */
extern op_place_source *const op_place_sources[];

/** The entry for @build_id in perf's cache, which the caller frees; NULL without a HOME. */
char *op_perf_cache_entry(const char *build_id);
/** Whether the file name @name is that of a kernel module with a compression suffix. */
bool op_is_compressed_module(const char *name);

#define OP_DEBUG_FOLDER "/usr/lib/debug"
/** A format for a build-id, and for the same without its first two digits. */
#define OP_DEBUG_FILE_BY_ID OP_DEBUG_FOLDER "/.build-id/%.2s/%s.debug"

/** Append where the debug file called @link may be, for the binary at @path. */
void op_debug_link_places(const char *path, const char *link, struct op_strings *places);
