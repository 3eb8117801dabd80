/*
 * Spends its time in OpenSSL's assembly, whose frames are found by expressions.
 *   crypto MILLISECONDS     with 0, one small round, for single-stepping
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/bn.h>
#include <openssl/sha.h>
#include <signal.h>

#include "workloads/workload.h"

FRAME void hashes(size_t size)
{
	static unsigned char data[1 << 16];
	SHA512_CTX wide;
	SHA256_CTX narrow;

	SHA512_Init(&wide);
	SHA512_Update(&wide, data, size);
	SHA256_Init(&narrow);
	SHA256_Update(&narrow, data, size);
}

FRAME void multiplies(BIGNUM *number, BN_MONT_CTX *form, BN_CTX *room)
{
	BN_mod_mul_montgomery(number, number, number, form, room);
}

int main(int argc, char **argv)
{
	double ms = strtol(argv[1], NULL, 10);
	BIGNUM *modulus = BN_new(), *number = BN_new();
	BN_MONT_CTX *forms[2];
	BIGNUM *numbers[2];
	BN_CTX *room = BN_CTX_new();

	/* Sizes that are and are not a multiple of four words take different routines. */
	for (int i = 0; i < 2; i++) {
		BN_rand(modulus, i ? 1024 : 448, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ODD);
		BN_rand_range(number, modulus);
		numbers[i] = BN_dup(number);
		forms[i] = BN_MONT_CTX_new();
		BN_MONT_CTX_set(forms[i], modulus, room);
	}
	raise(SIGURG);
	do {
		hashes(ms ? 1 << 16 : 128);
		for (int i = 0; i < (ms ? 500 : 2); i++)
			multiplies(numbers[i % 2], forms[i % 2], room);
	} while (ms && ms_on(CLOCK_THREAD_CPUTIME_ID) < ms);
	_exit(0);
}
