# An x86-64 program whose addresses and lines do not depend on a compiler. It is never run.
	.file 1 "/build/listed.c"
	.file 2 "/build/listed.h"
	.text
	.globl _start
	.type _start, @function
_start:			# +0
	.loc 1 6
	call hot
	call far	# +5
	.size _start, . - _start

	.type hot, @function
hot:			# +0xa
	.loc 1 2
	inc %rax
	.loc 2 1
	dec %rax	# +0xd
	.loc 1 3
	ret		# +0x10
	.size hot, . - hot

	.type cold, @function
cold:
	.fill 0x100001 - (. - _start), 1, 0xcc
	.size cold, . - cold

	.type far, @function
far:			# +0x100001
	.loc 1 9
	call hot
	ret		# +0x100006
	.size far, . - far
