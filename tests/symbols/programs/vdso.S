/* Shaped like a vDSO whose exported functions only jump to their code. */
#ifdef __x86_64__
#define JUMP jmp
#else
#define JUMP b
#endif

	.macro function name, instruction:vararg
	.type \name, %function
\name:
	.cfi_startproc
	\instruction
	.cfi_endproc
	.size \name, . - \name
	.endm

	.text
	.globl __vdso_clock_gettime, __vdso_time, __vdso_gettimeofday
	function one_caller, ret
	function two_callers, ret
	function __vdso_clock_gettime, JUMP one_caller
	function __vdso_time, JUMP two_callers
	function __vdso_gettimeofday, JUMP two_callers

	.section .note.GNU-stack, "", %progbits
