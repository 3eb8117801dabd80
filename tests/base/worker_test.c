#include <criterion/criterion.h>
#include <fcntl.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/worker.h"

struct abilities {
	uid_t uid;
	bool opens_root_only_file, reads_handed_file, forks;
};

static void report_abilities(int channel)
{
	byte_array request = { 0 };
	char byte;
	int fd;

	channel_receive(channel, &request, &fd, NEVER);

	struct abilities abilities = {
		.uid = geteuid(),
		.opens_root_only_file = open("/proc/1/environ", O_RDONLY) >= 0,
		.reads_handed_file = read(fd, &byte, 1) == 1,
	};
	pid_t child = fork();

	if (!child)
		_exit(0);
	abilities.forks = child > 0;
	channel_send(channel, &abilities, sizeof(abilities), -1, NEVER);
	pause();
}

Test(worker, has_only_what_it_is_handed_and_can_be_given_up_on)
{
	auto_close int fd = open("/proc/self/status", O_RDONLY);
	auto_array byte_array answer = { 0 };
	struct nursery *nursery;
	struct worker worker;
	struct error error;

	cr_assert(!nursery_create(&nursery, &error), "%s", error.message);
	cr_assert(!worker_start(nursery, report_abilities, &worker));
	cr_assert(!channel_send(worker.channel, "", 1, fd, NEVER));
	cr_assert(!channel_receive(worker.channel, &answer, NULL, NEVER));

	struct abilities abilities = *(struct abilities *)answer.items;

	cr_assert(abilities.uid && abilities.reads_handed_file);
	cr_assert(!abilities.opens_root_only_file && !abilities.forks);
	cr_assert(channel_receive(worker.channel, &answer, NULL, clock_now() + MILLISECOND) ==
		  -ETIMEDOUT);
	worker_stop(&worker);
	nursery_destroy(nursery);
}
