/*
 * Criterion maps its shared memory at 0x200000000000 + (rand_r() << 24). ThreadSanitizer reserves
 * nearly all of that range, so steer it to the part that is left to programs.
 */
#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
__attribute__((visibility("default"))) int rand_r(unsigned *seed)
{
	return 0x350000 + (++*seed & 0xfff);
}
#endif
