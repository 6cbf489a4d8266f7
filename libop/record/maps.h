// An address space.
#pragma once

#include "libop/record/change.h"
#include "libop/record/object.h"

struct op_mapping {
	uint64_t start, end;
	uint64_t offset; // In the object, of @start.
	struct op_object *object;
};

/** Sorted and disjoint. It holds a reference for each mapping. Zeroed means empty. */
struct op_maps OP_VEC(struct op_mapping);

/** The kernel reports no unmapping, so a new mapping replaces whatever it overlaps. A NULL object
 * unmaps. */
void op_maps_add(struct op_maps *maps, struct op_mapping mapping);
void op_maps_copy(struct op_maps *to, const struct op_maps *from);
void op_maps_free(struct op_maps *maps);

/** Borrowed until @maps changes; NULL if nothing is there. */
static inline const struct op_mapping *op_maps_find(const struct op_maps *maps, uint64_t address)
{
	size_t after = op_vec_upper_bound(maps, start, address);
	return after && address < maps->at[after - 1].end ? &maps->at[after - 1] : NULL;
}

/** The same, trying index *@recent first, and leaving there the index of what it finds. */
static inline const struct op_mapping *op_maps_find_near(const struct op_maps *maps,
							 uint64_t address, uint32_t *recent)
{
	if (*recent < maps->len && maps->at[*recent].start <= address &&
	    address < maps->at[*recent].end)
		return &maps->at[*recent];
	const struct op_mapping *found = op_maps_find(maps, address);
	*recent = found ? (uint32_t)(found - maps->at) : *recent;
	return found;
}

static inline uint64_t op_mapping_offset(const struct op_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

static inline uint64_t op_mapping_address(const struct op_mapping *mapping, uint64_t offset)
{
	return offset - mapping->offset + mapping->start;
}

/** Make @mapping show what its object has turned out to be: see op_object's @actual. */
void op_mapping_redirect(struct op_mapping *mapping);

enum op_mapped {
	OP_MAPPED_FILE,
	OP_MAPPED_ANON,
	OP_MAPPED_VDSO,
	OP_MAPPED_JITDUMP, // A runtime's way to announce the file; no code runs there.
};

/** What the name of a user-space mapping stands for. */
enum op_mapped op_mapped_kind(const char *path);
/** The same for a mapping, of which more is known. */
enum op_mapped op_mmap_kind(const struct op_mmap *map);
/** Whether @map is of a file that has no lasting name, such as a memfd. */
bool op_mmap_is_nameless(const struct op_mmap *map);
/** @path without the kernel's " (deleted)". */
OP_ALLOCATES char *op_mapped_path(const char *path);
