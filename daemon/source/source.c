// Choosing the sources of a recording, and running them together.
#include "daemon/source/source.h"

#include <errno.h>
#include <sys/epoll.h>

#include "daemon/source/bpf/source.h"
#include "daemon/source/rings.h"
#include "daemon/source/wall/source.h"

static struct op_error *open_rings(struct op_source_context *context, struct op_sources *sources)
{
	context->sampler = "rings";
	if (op_plan_wall(context->config->plan)) {
		struct op_error *err = op_wall_source_open(context, sources);
		if (err)
			op_sources_free(sources);
		return err;
	}
	struct op_sample_source *rings;
	OP_TRY(op_rings_open(context, NULL, &rings));
	op_vec_push(sources, rings);
	return NULL;
}

static struct op_error *open_bpf(struct op_source_context *context, struct op_sources *sources)
{
	context->sampler = "bpf";
	struct op_error *err = op_bpf_source_open(context, sources);
	if (err)
		op_sources_free(sources);
	return err;
}

struct op_error *op_sources_open(struct op_source_context *context, struct op_sources *sources)
{
	const struct op_sampler_config *config = context->config;
	if (config->sampler == OP_SAMPLER_BPF)
		return op_error_wrap(open_bpf(context, sources), "--sampler=bpf");
	op_auto(op_error) why_not = NULL;
	if (config->sampler == OP_SAMPLER_AUTO && op_bpf_source_helps(config) &&
	    !(why_not = open_bpf(context, sources)))
		return NULL;
	OP_TRY(open_rings(context, sources));
	if (op_copies_stacks(config) && config->stack_size > OP_MAX_RING_STACK_SIZE)
		op_warn("--stack-size: only BPF copies more than %d bytes%s%s",
			OP_MAX_RING_STACK_SIZE, why_not ? "; " : "",
			why_not ? op_error_message(why_not) : "");
	return NULL;
}

struct op_error *op_source_watch(struct op_source_context *context, int fd, enum op_wakeup wakeup)
{
	// Edge-triggered: an event whose thread has exited is always ready, though its ring is
	// still in use.
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	if (epoll_ctl(context->polls[wakeup], EPOLL_CTL_ADD, fd, &watch) != 0)
		return op_error_errno(errno, "watching a ring");
	return NULL;
}

void op_sources_enable(const struct op_sources *sources, bool sampling)
{
	op_each(source, sources)
		if ((*source)->ops->enable)
			(*source)->ops->enable(*source, sampling);
}

enum op_activity op_sources_drain(const struct op_sources *sources, struct op_queue *queue,
				  uint64_t limit)
{
	enum op_activity most = OP_ACTIVITY_NONE;
	op_each(source, sources) {
		const struct op_source_ops *ops = (*source)->ops;
		enum op_activity activity = ops->collect ? ops->collect(*source, limit) : most;
		most = OP_MAX(most, activity);
	}
	op_queue_release(queue, limit);
	op_each(source, sources)
		if ((*source)->ops->release)
			(*source)->ops->release(*source);
	return most;
}

void op_sources_flush(const struct op_sources *sources, uint64_t now, enum op_flush_kind kind)
{
	op_each(source, sources)
		if ((*source)->ops->flush)
			(*source)->ops->flush(*source, now, kind);
}

void op_sources_free(struct op_sources *sources)
{
	for (size_t i = sources->len; i--;)
		sources->at[i]->ops->free(sources->at[i]);
	op_vec_free(sources);
}
