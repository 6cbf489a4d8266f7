// When to copy a file to the image store, when to try again, and when to renew its lease.
#include "daemon/host/copies.h"

#include <errno.h>

#include "libop/base/access.h"
#include "libop/image/store.h"

#define RENEWAL_SWEEPS (OP_STORE_LEASE_SECONDS / 3)
#define MAX_DOUBLINGS 8 // Of the wait between tries, from one sweep.
#define TRIES_AFTER_UNMAPPING 6

struct copy {
	struct op_file_job job;
	struct op_copies *copies;
	struct op_error *error; // Of the last try.
	char *entry; // Set while the store has it.
	unsigned tries;
	uint64_t due; // The sweep for the next try; UINT64_MAX if none would help.
};

struct lease {
	char *entry;
	bool held;
	bool missing; // The result.
};

/** A job that starts, renews or ends leases. */
struct leases {
	struct op_job job;
	struct op_copies *copies;
	struct OP_VEC(struct lease) list;
};

struct op_copies {
	struct op_workers *workers;
	struct OP_MAP(struct op_mapped_file *, struct copy *) by_file;
	struct op_u32s warned; // The causes of failure that have been reported, by errno.
	uint64_t sweeps;
};

struct op_copies *op_copies_new(struct op_workers *workers)
{
	struct op_copies *copies = op_new(struct op_copies);
	copies->workers = workers;
	return copies;
}

static struct op_error *keep(struct copy *copy, int fd)
{
	const struct op_mapped_file *file = copy->job.file;
	const struct op_identity *identity = &file->found.binary.identity;
	op_auto(op_store) store = NULL;
	OP_TRY(op_store_open(&store));
	int original = file->found.member.size ? file->found.pin : fd;
	OP_TRY(op_store_keep(store, fd, file->map.path, identity,
			     op_is_world_readable(original, file->map.path)));
	copy->entry = op_store_entry(store, fd, identity);
	if (copy->entry)
		op_store_lease(store, copy->entry, true);
	return NULL;
}

static void copy_file(struct op_file_job *job, int fd)
{
	struct copy *copy = (struct copy *)job;
	copy->error = keep(copy, fd);
}

static void report(struct op_copies *copies, const struct op_error *err)
{
	uint32_t cause = (uint32_t)op_error_code(err);
	if (op_u32s_contain(&copies->warned, cause))
		return;
	op_vec_push(&copies->warned, cause);
	op_warn("%s\nReports will name only the programs that are still in place.",
		op_error_message(err));
}

// A file that has changed or is too large will not get better. A full disk may.
static void finish_copy(struct op_file_job *job)
{
	struct copy *copy = (struct copy *)job;
	op_auto(op_error) err = op_steal(&copy->error);
	int cause = op_error_code(err);
	if (job->lost && !err)
		err = op_error_new("%s changed before it could be kept", job->file->map.path);
	if (err)
		report(copy->copies, err);
	bool again = job->used ? cause && cause != EFBIG : !job->lost;
	copy->due = again ? copy->copies->sweeps + (1U << OP_MIN(copy->tries, MAX_DOUBLINGS))
			  : UINT64_MAX;
	copy->tries++;
}

static void start(struct op_mapped_file *file, struct copy *copy)
{
	if (!copy->job.job.busy && copy->due <= copy->copies->sweeps &&
	    !op_file_post_when_identified(file, &copy->job))
		copy->due = UINT64_MAX;
}

void op_copies_add(struct op_copies *copies, struct op_mapped_file *file)
{
	struct copy **copy = op_map_slot(&copies->by_file, file);
	if (!*copy) {
		*copy = op_new(struct copy);
		**copy = (struct copy){ { { .work = OP_WORK_COPY }, copy_file, finish_copy },
					copies };
		file->refs++;
	}
	start(file, *copy);
}

static void set_leases(struct op_job *job)
{
	op_auto(op_store) store = NULL;
	op_auto(op_error) err = op_store_open(&store);
	op_each(lease, &((struct leases *)job)->list)
		lease->missing = !err && !op_store_lease(store, lease->entry, lease->held);
}

// A copy that has gone, because someone emptied the store, is made again.
static void finish_leases(struct op_job *job)
{
	struct leases *leases = (struct leases *)job;
	op_automap struct OP_MAP(const char *, bool) missing = { 0 };
	op_each(lease, &leases->list)
		if (lease->missing)
			(void)op_map_intern(&missing, lease->entry);
	op_each(known, &leases->copies->by_file) {
		struct copy *copy = known->value;
		if (!copy->job.job.busy && copy->entry && op_map_find(&missing, copy->entry)) {
			free(op_steal(&copy->entry));
			copy->due = 0;
		}
	}
	op_each(lease, &leases->list)
		free(lease->entry);
	op_vec_free(&leases->list);
	free(leases);
}

static void sweep(struct op_copies *copies, bool all)
{
	struct leases leases = {
		{ set_leases, finish_leases, OP_WORK_LEASE, "the image store", { .known = true } },
		copies
	};
	bool renewing = ++copies->sweeps % RENEWAL_SWEEPS == 0;
	for (size_t i = copies->by_file.len; i--;) {
		struct op_mapped_file *file = copies->by_file.at[i].key;
		struct copy *copy = copies->by_file.at[i].value;
		if (!all)
			start(file, copy);
		if (copy->job.job.busy)
			continue;
		bool over = copy->due == UINT64_MAX || copy->tries >= TRIES_AFTER_UNMAPPING;
		bool dropping = all || (file->refs == 1 && over);
		if (copy->entry && (dropping || renewing))
			op_vec_push(&leases.list, { op_strdup(copy->entry), !dropping });
		if (!dropping)
			continue;
		op_map_remove(&copies->by_file, file);
		op_file_post_when_identified(file, NULL);
		file->refs--;
		free(copy->entry);
		free(copy);
	}
	if (!leases.list.len)
		return;
	struct leases *posted = op_new(struct leases);
	*posted = leases;
	op_workers_post(copies->workers, &posted->job);
}

void op_copies_sweep(struct op_copies *copies)
{
	sweep(copies, false);
}

void op_copies_retry(struct op_copies *copies)
{
	op_each(known, &copies->by_file) {
		struct copy *copy = known->value;
		if (!copy->job.job.busy && copy->due != UINT64_MAX)
			copy->due = 0;
		start(known->key, copy);
	}
}

void op_copies_release(struct op_copies *copies)
{
	sweep(copies, true);
}

void op_copies_free(struct op_copies *copies)
{
	op_map_free(&copies->by_file);
	op_vec_free(&copies->warned);
	free(copies);
}
