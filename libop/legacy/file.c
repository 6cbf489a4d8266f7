// Parsing and writing one sample file, in each version, ABI and byte order.
#include "libop/legacy/file.h"

#include "libop/base/file.h"

#define MAGIC "DAE\n"
#define OLDEST_VERSION 0x11
#define DESCRIPTOR_SIZE 32
#define NODE_SIZE 16
#define BUCKET_SIZE 4
#define FIRST_CAPACITY 128
#define MAX_FILE_SIZE ((size_t)1 << 31) // A hundred million addresses in one image.

/*
 * Each version as 64-bit machines had it, then as i386 did, which aligns 64-bit fields to four
 * bytes. Other 32-bit machines match the first, except while mtime was a time_t.
 */
static const struct op_legacy_layout layouts[] = {
	{ 0x13, 72, 8, { 8, 12, 16, 20, 24, 32, 40, 48, 56, 64 }, false },
	{ 0x13, 64, 8, { 8, 12, 16, 20, 24, 28, 36, 44, 48, 56 }, false },
	{ 0x12, 88, 8, { 8, 12, 16, 20, 24, 32, 40, 48, 64, 72 }, false },
	{ 0x12, 80, 8, { 8, 12, 16, 20, 24, 28, 36, 44, 60, 68 }, false },
	{ 0x11, 88, 8, { 8, 12, 16, 20, 24, 32, 40, 48, 64, 72 }, false },
	{ 0x11, 76, 4, { 8, 12, 16, 20, 24, 28, 36, 40, 56, 64 }, false },
	{ 0x11, 88, 4, { 8, 12, 16, 20, 24, 32, 40, 44, 64, 72 }, false },
};

static size_t field_size(const struct op_legacy_layout *layout, enum op_legacy_field field)
{
	if (field == OP_LEGACY_MTIME)
		return layout->mtime_size;
	return field == OP_LEGACY_MHZ || field >= OP_LEGACY_ANON_START ? 8 : 4;
}

struct op_legacy_layout op_legacy_native_layout(uint32_t version)
{
	struct aligned {
		uint32_t is_kernel;
		double mhz;
	};
	size_t mhz_offset = 24 + offsetof(struct aligned, mhz);
	size_t mtime_size = version == OLDEST_VERSION ? sizeof(long) : 8;
	struct op_legacy_layout native = layouts[0];
	for (size_t i = 0; i < OP_ARRAY_LEN(layouts); i++)
		if (layouts[i].version == version && layouts[i].mtime_size == mtime_size &&
		    layouts[i].offsets[OP_LEGACY_MHZ] == mhz_offset)
			native = layouts[i];
	native.big_endian = OP_HOST_BIG_ENDIAN;
	return native;
}

/** Read @c as @layout, if its descriptor then accounts for every byte of the file. */
static bool decode_as(struct op_cursor c, const struct op_legacy_layout *layout,
		      struct op_legacy_file *file)
{
	op_cursor_seek(&c, layout->header_size);
	struct op_cursor descriptor = op_cursor_part(&c, DESCRIPTOR_SIZE);
	uint64_t capacity = op_cursor_u32(&descriptor), used = op_cursor_u32(&descriptor);
	if (!capacity || used > capacity ||
	    op_cursor_left(&c) != capacity * (NODE_SIZE + BUCKET_SIZE))
		return false;

	struct op_cursor nodes = op_cursor_part(&c, used * NODE_SIZE);
	for (enum op_legacy_field field = 0; field < OP_LEGACY_FIELD_COUNT; field++) {
		op_cursor_seek(&c, layout->offsets[field]);
		file->header[field] = op_cursor_uint(&c, field_size(layout, field));
	}
	// Two layouts of 0x11 have one size. The wrong one reads an mtime in the far future.
	if (layout->version == OLDEST_VERSION && file->header[OP_LEGACY_MTIME] > UINT32_MAX)
		return false;

	file->layout = *layout;
	file->layout.big_endian = c.big_endian;
	op_cursor_bytes(&nodes, NODE_SIZE); // Index 0 ends a chain, so node 0 is never used.
	while (op_cursor_left(&nodes)) {
		struct op_legacy_node *node = op_vec_extend(&file->nodes, 1);
		node->key = op_cursor_u64(&nodes);
		node->count = op_cursor_u32(&nodes);
		op_cursor_u32(&nodes);
	}
	return true;
}

struct op_error *op_legacy_file_decode(struct op_cursor c, struct op_legacy_file *file)
{
	const uint8_t *magic = op_cursor_bytes(&c, strlen(MAGIC));
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return op_error_new("Invalid sample file, bad magic number: %s", c.name);

	c.big_endian = false;
	uint32_t version = op_cursor_u32(&c);
	OP_TRY(op_cursor_error(&c, "header"));
	c.big_endian = version > UINT16_MAX;
	if (c.big_endian)
		version = __builtin_bswap32(version);
	if (version < OLDEST_VERSION || version > OP_LEGACY_VERSION)
		return op_error_new("%s: sample file version 0x%x is not one of 0x%x to 0x%x",
				    c.name, version, OLDEST_VERSION, OP_LEGACY_VERSION);

	for (size_t i = 0; i < OP_ARRAY_LEN(layouts); i++)
		if (layouts[i].version == version && decode_as(c, &layouts[i], file))
			return NULL;
	return op_error_new("%s: sample file is cut short or damaged: its table does not agree "
			    "with its size of %zu bytes",
			    c.name, c.size);
}

struct op_error *op_legacy_file_load(const char *path, struct op_legacy_file *file)
{
	op_autovec struct op_buffer bytes = { 0 };
	OP_TRY(op_file_read(path, MAX_FILE_SIZE, &bytes));
	struct op_cursor c = op_cursor_over(bytes.at, bytes.len, false);
	c.name = path;
	return op_legacy_file_decode(c, file);
}

static void pad_to(struct op_buffer *out, size_t length)
{
	op_vec_extend(out, length - out->len);
}

static void encode_header(const struct op_legacy_file *file, struct op_buffer *out)
{
	const struct op_legacy_layout *layout = &file->layout;
	size_t start = out->len;
	op_buffer_add(out, MAGIC, strlen(MAGIC));
	op_buffer_uint(out, layout->version, 4, layout->big_endian);
	for (enum op_legacy_field field = 0; field < OP_LEGACY_FIELD_COUNT; field++) {
		pad_to(out, start + layout->offsets[field]);
		op_buffer_uint(out, file->header[field], field_size(layout, field),
			       layout->big_endian);
	}
	pad_to(out, start + layout->header_size);
}

static size_t bucket_of(uint64_t key, size_t capacity)
{
	uint32_t folded = (uint32_t)(key >> 32 ^ key);
	return (folded ^ folded >> 8) & (capacity - 1);
}

void op_legacy_file_encode(const struct op_legacy_file *file, struct op_buffer *out)
{
	bool big_endian = file->layout.big_endian;
	size_t used = file->nodes.len + 1, capacity = FIRST_CAPACITY;
	while (capacity < used)
		capacity *= 2;

	encode_header(file, out);
	size_t table = out->len + DESCRIPTOR_SIZE;
	op_buffer_uint(out, capacity, 4, big_endian);
	op_buffer_uint(out, used, 4, big_endian);
	pad_to(out, table + NODE_SIZE);

	op_autofree uint32_t *newest = op_calloc(capacity, sizeof(*newest));
	for (uint32_t index = 1; index < used; index++) {
		const struct op_legacy_node *node = &file->nodes.at[index - 1];
		uint32_t *bucket = &newest[bucket_of(node->key, capacity)];
		op_buffer_uint(out, node->key, 8, big_endian);
		op_buffer_uint(out, node->count, 4, big_endian);
		op_buffer_uint(out, *bucket, 4, big_endian);
		*bucket = index;
	}
	pad_to(out, table + capacity * NODE_SIZE);
	for (size_t i = 0; i < capacity; i++)
		op_buffer_uint(out, newest[i], BUCKET_SIZE, big_endian);
}

struct op_error *op_legacy_file_store(const struct op_legacy_file *file, const char *path)
{
	op_autofree char *dir = op_path_dir(path);
	OP_TRY(op_dir_create(dir, 0777));
	op_autovec struct op_buffer bytes = { 0 };
	op_legacy_file_encode(file, &bytes);
	return op_file_replace(path, bytes.at, bytes.len, 0666);
}

double op_legacy_file_mhz(const struct op_legacy_file *file)
{
	double mhz;
	memcpy(&mhz, &file->header[OP_LEGACY_MHZ], sizeof(mhz));
	return mhz;
}

void op_legacy_file_set_mhz(struct op_legacy_file *file, double mhz)
{
	memcpy(&file->header[OP_LEGACY_MHZ], &mhz, sizeof(mhz));
}

void op_legacy_file_free(struct op_legacy_file *file)
{
	op_vec_free(&file->nodes);
}
