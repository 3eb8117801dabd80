#include "support/stories.h"

struct made_up *story_shop(void)
{
	struct made_up *made = made_up_another(true, true);
	thread_id worker = made_up_thread(made, "shop", 10, "worker", 11);
	thread_id logger = made_up_thread(made, "shop", 10, "logger", 12);
	struct sample hashing, *wait;

	for (int i = 0; i < 400; i++)
		made_up_run(made, worker, i % 4 ? "main parse" : "main parse libc:read k:vfs_read",
			    MILLISECOND);

	wait = made_up_wait(made, worker, "main save libc:lock k:schedule", 500 * MILLISECOND,
			    REASON_LOCK);
	wait->woken -= 100 * MILLISECOND;
	made->intervals.items[made->intervals.count - 1].end = wait->woken;
	array_push(&made->intervals,
		   (struct interval){ wait->woken, wait->time, worker, .state = STATE_RUNNABLE });
	for (int i = 0; i < 100; i++)
		hashing = *made_up_run(made, worker, "main save hash", MILLISECOND);

	wait = made_up_wait(made, logger, "main nap k:schedule", 800 * MILLISECOND, REASON_SLEEP);
	wait->waker = worker;
	wait->waker_user = hashing.user;
	for (int i = 0; i < 200; i++)
		made_up_run(made, logger, "main flush hash", MILLISECOND);
	profile_set_metadata(made->profile, "target", "pid 10");
	return made;
}

struct made_up *story_hostile(void)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, HOSTILE_NAME, 10, HOSTILE_NAME "\xff\n", 11);

	made_up_run(made, thread, "main " HOSTILE_NAME, 600 * MILLISECOND);
	made_up_wait(made, thread, "main j:evil.js:12 \xef\xbf\xbf\xe2\x80\xa8", 400 * MILLISECOND,
		     REASON_SLEEP);
	profile_set_metadata(made->profile, "target", HOSTILE_NAME);
	profile_set_metadata(made->profile, HOSTILE_NAME, HOSTILE_NAME);
	profile_warn(made->profile, "%s", HOSTILE_NAME);
	return made;
}

struct made_up *story_switching(size_t rounds)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, "relay", 10, "relay", 10);

	made_up_run(made, thread, "main pass", rounds * MICROSECOND);
	made_up_wait(made, thread, "main await", 2 * rounds * MICROSECOND, REASON_PIPE);
	made->intervals.count = 0;
	for (u64 i = 0, now = MADE_UP_START; i < rounds; i++, now += 3 * MICROSECOND) {
		array_push(&made->intervals, (struct interval){ now, now + MICROSECOND, thread });
		array_push(&made->intervals,
			   (struct interval){ now + MICROSECOND, now + 3 * MICROSECOND, thread, 0,
					      STATE_SLEEPING, INTERVAL_SWITCHED_OUT });
	}
	made->profile->run.end = MADE_UP_START + 3 * rounds * MICROSECOND;
	return made;
}
