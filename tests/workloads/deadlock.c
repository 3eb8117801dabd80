/* Two threads take two locks in opposite orders, and the main thread waits for them. */
#include "workload.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

FRAME void *transfer(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&ledger);
	return NULL;
}

FRAME void *audit(void *unused)
{
	pthread_mutex_lock(&ledger);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&accounts);
	return NULL;
}

int main(void)
{
	pthread_barrier_init(&both_hold_one, NULL, 3);

	pthread_t first = start_thread(transfer, NULL);

	start_thread(audit, NULL);
	pthread_barrier_wait(&both_hold_one);
	nap(50);
	say_ready();
	return pthread_join(first, NULL);
}
