fixtures: $(BUILD)/workloads/tiny_jit $(BUILD)/seeds/jit_log/map

$(BUILD)/slow-tests: | $(BUILD)/workloads/tiny_jit

$(BUILD)/workloads/tiny_jit: tests/runtimes/workloads/tiny_jit.c
	@mkdir -p $(@D)
	$(CC) -O1 -D_GNU_SOURCE -Wall -fno-omit-frame-pointer -o $@ $<

$(BUILD)/seeds/jit_log/map:
	@mkdir -p $(@D)
	printf '1000 40 JS:*run /a b.js:3:9\n0x1020 0x2000 Builtin:Call\n' >$@
	printf 'DTiJ\1\0\0\0(%031d\0\0\0\0<\0\0\0%048drun\0' 0 0 | tr 0 '\0' >$(@D)/dump

fixtures: $(BUILD)/seeds/python_lines/table

$(BUILD)/seeds/python_lines/table:
	@mkdir -p $(@D)
	printf '\4\1\2\200\360\3\1\1\1\330\4\10\370' >$@
