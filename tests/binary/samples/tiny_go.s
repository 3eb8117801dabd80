# The least that passes for a Go program, as a seed for fuzzing: one function with an inlined call.
	.text
	.globl _start
_start:	push %rbp
	mov %rdi, %rsp
	pop %rbp
	ret
end:
	.section .rodata
header:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 1, 0, names - header, units - header, names - header, runs - header, index - header
names:	.asciz "runtime.clone"
units:	.long 0
runs:	.byte 0, 2, 1, 16, 4, 15, 1, 0
index:	.long 0, record - index, end - _start
record:	.long 0, 0, 0, 0, 1, 1, 1, 3, 0, 1
	.byte 0, 2, 0, 4
	.long 0, 0, 1, -1, -1, -1, 0
tree:	.long 0, 0, 5, 1

	.section .noptrdata, "aw"
	.quad header, names
	.fill 20, 8
	.quad _start
	.fill 17, 8
	.quad tree
