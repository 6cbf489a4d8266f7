// Tells which vDSO a process has, and captures each kind when it is first sampled.
#include "daemon/host/vdsos.h"

#include <elf.h>

#include "daemon/host/objects.h"
#include "libop/image/vdso.h"
#include "libop/unwind/cfi.h"

static struct op_object *new_object(enum op_vdso_kind kind)
{
	static const char *const names[] = { "[vdso]", "[vdso32]", "[vdsox32]" };
	return op_object_new((struct op_image){
		.kind = OP_IMAGE_VDSO, .name = names[kind], .alias = names[kind] });
}

static struct op_object *shared_object(struct op_vdsos *vdsos, enum op_vdso_kind kind)
{
	if (!vdsos->by_kind[kind])
		vdsos->by_kind[kind] = new_object(kind);
	return op_object_ref(vdsos->by_kind[kind]);
}

static void release_app(void *app)
{
	op_object_unref(app);
}

// A 32-bit process lies wholly below 4 GB, and a 64-bit one has its vDSO far above. Which of the
// 32-bit kinds it is shows only once its program has been read.
struct op_object *op_vdsos_get(struct op_vdsos *vdsos, const struct op_mmap *map,
			       struct op_object *app)
{
	if (sizeof(long) != 8 || map->start > UINT32_MAX)
		return shared_object(vdsos, OP_VDSO_NATIVE);
	if (!app)
		return shared_object(vdsos, OP_VDSO_COMPAT);
	struct op_object *object = new_object(OP_VDSO_COMPAT);
	object->source = op_object_ref(app);
	object->release_source = release_app;
	return object;
}

static enum op_object_state choose_kind(struct op_vdsos *vdsos, struct op_object *object)
{
	struct op_mapped_file *app = NULL;
	enum op_object_state state = op_object_file(object->source, &app);
	if (state == OP_OBJECT_PENDING)
		return state;
	bool is_x32 = state == OP_OBJECT_READY && app->found.binary.machine == EM_X86_64;
	object->actual = shared_object(vdsos, is_x32 ? OP_VDSO_X32 : OP_VDSO_COMPAT);
	return OP_OBJECT_READY;
}

enum op_object_state op_vdsos_prepare(struct op_vdsos *vdsos, struct op_object *object)
{
	if (object->release_source == release_app)
		return choose_kind(vdsos, object);
	uint16_t machine = op_native_machine();
	if (object == vdsos->by_kind[OP_VDSO_COMPAT])
		machine = machine == EM_X86_64 ? EM_386 : machine == EM_AARCH64 ? EM_ARM : machine;
	bool is_64bit = sizeof(long) == 8 && object == vdsos->by_kind[OP_VDSO_NATIVE];
	struct op_binary binary = { 0 };
	struct op_error *err = op_vdso_capture(machine, is_64bit, &object->content);
	if (!err)
		err = op_binary_parse(object->content.at, object->content.len, object->image.name,
				      &binary);
	if (err) {
		op_warn_error(op_error_wrap(err, "%s will have no names", object->image.name));
		return OP_OBJECT_FAILED;
	}
	op_object_set_identity(object, &binary.identity);
	if (op_copies_stacks(vdsos->config))
		op_object_own_rules(object, op_cfi_parse(object->content.at, object->content.len));
	return OP_OBJECT_READY;
}

void op_vdsos_free(struct op_vdsos *vdsos)
{
	for (size_t i = 0; i < OP_VDSO_KINDS; i++)
		op_object_unref(op_steal(&vdsos->by_kind[i]));
}
