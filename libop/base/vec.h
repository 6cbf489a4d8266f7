// The one growable array. Zeroed means empty; elements may move when it grows.
#pragma once

#include <string.h>

#include "libop/base/alloc.h"

/** struct op_addrs OP_VEC(uint64_t); */
#define OP_VEC(type)                  \
	{                             \
		__typeof__(type) *at; \
		size_t len, cap;      \
	}

/** Behind the macros: room for @want elements. Returns the array. */
OP_ALLOCATES void *op_vec_grow(void *at, size_t *cap, size_t want, size_t size);

#define op_vec_elem_size(vec) sizeof(__typeof__(*(vec)->at))

/** Make room for @more elements past the end. */
#define op_vec_reserve(vec, more)                                                          \
	({                                                                                 \
		__typeof__(vec) reserved_ = (vec);                                         \
		size_t want_ = reserved_->len + (more);                                    \
		if (__builtin_expect(want_ > reserved_->cap || !reserved_->at, 0))         \
			reserved_->at = op_vec_grow(reserved_->at, &reserved_->cap, want_, \
						    op_vec_elem_size(reserved_));          \
	})

/** Append a value, which may be a compound literal or one of @vec's own elements. */
#define op_vec_push(vec, ...)                                  \
	({                                                     \
		__typeof__(vec) pushed_ = (vec);               \
		__typeof__(*pushed_->at) value_ = __VA_ARGS__; \
		op_vec_reserve(pushed_, 1);                    \
		(void)(pushed_->at[pushed_->len++] = value_);  \
	})

/** Append @count zeroed elements and point at the first. */
#define op_vec_extend(vec, count)                                                  \
	({                                                                         \
		__typeof__(vec) extended_ = (vec);                                 \
		size_t added_ = (count);                                           \
		op_vec_reserve(extended_, added_);                                 \
		__typeof__(extended_->at) first_ = extended_->at + extended_->len; \
		memset(first_, 0, added_ *op_vec_elem_size(extended_));            \
		extended_->len += added_;                                          \
		first_;                                                            \
	})

/** Replace @removed elements at @index by a gap of @inserted, and point at the gap. */
#define op_vec_splice(vec, index, removed, inserted)                                   \
	({                                                                             \
		__typeof__(vec) spliced_ = (vec);                                      \
		size_t index_ = (index), out_ = (removed), in_ = (inserted);           \
		op_vec_reserve(spliced_, in_);                                         \
		memmove(spliced_->at + index_ + in_, spliced_->at + index_ + out_,     \
			(spliced_->len - index_ - out_) * op_vec_elem_size(spliced_)); \
		spliced_->len = spliced_->len + in_ - out_;                            \
		spliced_->at + index_;                                                 \
	})

#define op_vec_last(vec) (&(vec)->at[(vec)->len - 1])

/** Sort with qsort_r(): @compare gets two elements' addresses and @context. */
#define op_vec_sort(vec, compare, context)                                               \
	((vec)->len > 1 ? qsort_r((vec)->at, (vec)->len, op_vec_elem_size(vec), compare, \
				  (void *)(context))                                     \
			: (void)0)

/** In a vector sorted by @member: how many have it at or below @key. No branch depends on them. */
#define op_vec_upper_bound(vec, member, key)                                                 \
	({                                                                                   \
		size_t low_ = 0, left_ = (vec)->len;                                         \
		for (; left_ > 1; left_ -= left_ / 2)                                        \
			low_ += (vec)->at[low_ + left_ / 2].member <= (key) ? left_ / 2 : 0; \
		low_ + (left_ && (vec)->at[low_].member <= (key));                           \
	})

/** Point @item at each element of a vector or a map, which must not grow meanwhile. */
#define op_each(item, vec) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
	for (__auto_type item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)

/** Release any vector's array, not what its elements point to, and leave it empty. */
void op_vec_free(void *vec);
#define op_autovec op_scoped(op_vec_free)

struct op_u32s OP_VEC(uint32_t);
struct op_u64s OP_VEC(uint64_t);
bool op_u32s_contain(const struct op_u32s *numbers, uint32_t number);

/** Strings that the vector owns. */
struct op_strings OP_VEC(char *);
void op_strings_free(struct op_strings *strings);
bool op_strings_contain(const struct op_strings *strings, const char *text);
/** In byte order. */
void op_strings_sort(struct op_strings *strings);
#define op_autostrings op_scoped(op_strings_free)
