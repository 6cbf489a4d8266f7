/*
 * The stored form of the tree of stacks. Only frames that a count needs are stored, and each batch
 * is numbered afresh, depth first and by address, which is the order that compresses best.
 */
#pragma once

#include "libop/base/radix.h"
#include "libop/codec/block.h"
#include "libop/codec/ids.h"
#include "libop/model/profile.h"

/** An address that recurs in many stacks, and so is stored once. */
struct op_stored_place {
	uint64_t offset, image;
};

/** Zeroed means that no frame has been stored. */
struct op_stack_encoder {
	struct op_u32s stored; // By frame of the profile: its id in the segment plus 1, or 0.
	uint32_t count;
	struct OP_MAP(struct op_stored_place, bool) places;
};

/** Store the frames of @counts' stacks that are not stored yet, then put their ids in @counts. */
void op_stacks_encode(struct op_stack_encoder *encoder, const struct op_profile *profile,
		      struct op_counts *counts, struct op_sorter *sorter, struct op_packer *packer);
void op_stack_encoder_free(struct op_stack_encoder *encoder);

/** The address of one frame, or of several. */
struct op_decoded_place {
	uint64_t offset;
	uint32_t image; // The profile's, or OP_LOST.
	uint32_t frame; // For the decoder's caller, who finds it zeroed.
};

struct op_stack_decoder {
	struct op_ids place_ids; // To an index in @places.
	struct OP_VEC(struct op_decoded_place) places;
};

struct op_stored_frame {
	uint32_t caller; // The segment's id, or OP_NONE, OP_TRUNCATED or OP_LOST.
	uint32_t place; // An index in the decoder's @places, or OP_LOST.
};

struct op_stored_frames OP_VEC(struct op_stored_frame);

/** Fill the empty @frames from an unpacked block, with ids from *@first. False if malformed. */
OP_CHECKED bool op_stacks_decode(struct op_stack_decoder *decoder, struct op_unpacker *block,
				 const struct op_ids *images, struct op_stored_frames *frames,
				 uint64_t *first);
void op_stack_decoder_free(struct op_stack_decoder *decoder);
