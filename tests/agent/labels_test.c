#include "agent/cgroups.h"
#include "agent/pyroscope.h"
#include "support/recorded.h"

#define ID "4f1c0aa97be3d2650d6a1f3b8c9e7d5a2b4c6e8f0a1b3c5d7e9f1a2b3c4d5e6f"

Test(labels, a_cgroup_names_its_service_and_container)
{
	static const char *const cases[][3] = {
		{ "0::/system.slice/nginx.service\n", "nginx", "" },
		{ "0::/system.slice/system-db.slice/db@15-main.service/x\n", "db@15-main", "" },
		{ "0::/system.slice/docker-" ID ".scope\n", "", ID },
		{ "0::/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID "\n",
		  "", ID },
		{ "0::/machine.slice/libpod-conmon-" ID ".scope\n", "", "" },
		{ "0::/lxc.payload.web/system.slice/cron.service\n", "cron", "web" },
		{ "0::/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope\n", "", "" },
		{ "3:pids:/docker/" ID "\n1:name=systemd:/\n0::/\n", "", ID },
		{ "10:cpu:/other.service\n1:name=systemd:/system.slice/ssh.service\n", "ssh", "" },
		{ "0::/\n", "", "" },
		{ "", "", "" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		auto_array text_buffer path = { 0 };

		cgroup_choose_path(&path, cases[i][0]);

		struct cgroup_owner owner = cgroup_owner(path.items);

		cr_assert_str_eq(owner.service, cases[i][1], "%s", cases[i][0]);
		cr_assert_str_eq(owner.container, cases[i][2], "%s", cases[i][0]);
	}
}

/* The receiver's own decoding, with no server. Returns its list of series. */
static char *series_of(struct made_up *made, const struct agent_options *options)
{
	request_list requests = { 0 };
	struct error error;

	cr_assert_eq(
		pyroscope_encode(made_up_save(made, "in.bprof", 1), options, &requests, &error), 0);
	array_for_each(request, &requests) {
		auto_free char *path = xasprintf("%s/bodies", scratch_folder());
		FILE *file = fopen(path, "a");

		cr_assert(fwrite(request->items, request->count, 1, file) == 1 && !fclose(file));
	}
	request_list_free(&requests);
	return shell_ok("/usr/bin/python3 " SOURCE_DIR "/tests/agent/receiver.py --file bodies;"
			"cut -d' ' -f2- series | LC_ALL=C sort");
}

Test(labels, each_service_has_a_series_for_running_and_one_for_waiting, .timeout = 60)
{
	struct made_up *made = made_up_profile(true, true);
	struct pprof_label region = { "region", "north" };
	const char *names[] = { "web", "web-helper", "in\xff\nbox", "loose" };

	for (u32 pid = 1; pid <= COUNT_OF(names); pid++)
		made_up_run(made, made_up_thread(made, names[pid - 1], pid, "t", pid), "main",
			    1000);
	made_up_wait(made, made_up_thread(made, "web", 1, "t", 1), "main", 1000, REASON_LOCK);
	profile_set_metadata(made->profile, "host", "one");
	profile_set_metadata(made->profile, METADATA_CGROUPS,
			     "1,2 /system.slice/shop.service\n3 /docker/" ID "\n");
	cr_assert_str_eq(series_of(made, &(struct agent_options){ .labels = { &region, 1 } }),
			 "__name__=off_cpu host=one region=north service_name=shop\n"
			 "__name__=process_cpu container=" ID
			 " host=one region=north service_name=in\xef\xbf\xbd?box\n"
			 "__name__=process_cpu host=one region=north service_name=loose\n"
			 "__name__=process_cpu host=one region=north service_name=shop\n");
}

Test(labels, a_large_series_is_split_under_the_servers_limit, .timeout = 60)
{
	struct made_up *made = made_up_profile(true, false);
	thread_id thread = made_up_thread(made, "app", 1, "app", 1);
	struct pprof_label service = { "service_name", "mine" };

	for (int i = 0; i < 17000; i++) {
		auto_free char *stack = xasprintf("f%d g%d", i / 100, i % 100);

		made_up_run(made, thread, stack, 1000);
	}

	char *series = series_of(made, &(struct agent_options){ .labels = { &service, 1 } });

	assert_contains(series, "\n__name__=process_cpu service_name=mine\n");
	cr_assert_str_eq(shell_ok("/usr/bin/go tool pprof -symbolize=none -top -unit=us *.pb.gz |"
				  "grep -o 'of .* total'"),
			 "of 17000us total\n");
}
