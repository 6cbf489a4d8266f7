// The image store: one copy of each sampled file, so that names outlive rebuilds and containers.
#pragma once

#include "libop/image/binary.h"

#define OP_STORE_LEASE_SECONDS 60

struct op_store; // For one thread at a time; any number of processes may share the folder.

/**
 * This user's store, created if need be: $OPROFILE_CACHE_DIR, or the default for root or others.
 * It stays within $OPROFILE_CACHE_SIZE, by default 2 GiB.
 */
OP_CHECKED struct op_error *op_store_open(struct op_store **ret);

/**
 * Keep the file open at @fd, which was found to be @identity; a file that has since changed is not
 * kept. Others may read the copy only if @world_readable. Cheap where the copy is already there.
 */
OP_CHECKED struct op_error *op_store_keep(struct op_store *store, int fd, const char *name,
					  const struct op_identity *identity, bool world_readable);

/** The name under which the store keeps that file, for the caller to free. NULL if it is off. */
char *op_store_entry(const struct op_store *store, int fd, const struct op_identity *identity);
/**
 * Protect the copy at @entry from eviction, by any recorder, for OP_STORE_LEASE_SECONDS; or unless
 * @held, end that. False if the copy has gone. A store that is full of such copies takes no more.
 */
bool op_store_lease(struct op_store *store, const char *entry, bool held);

/**
 * For oparchive: keep the file @binary and its separate @debug_file (or NULL), as the finder gave
 * them, inside the folder @archive, where a finder for that archive looks. Nothing is evicted.
 */
OP_CHECKED struct op_error *op_store_archive(const char *archive, const char *binary,
					     const char *debug_file);

void op_store_free(struct op_store *store);
OP_DEFINE_AUTO(op_store);
