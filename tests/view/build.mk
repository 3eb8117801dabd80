fixtures: $(BUILD)/seeds/filter_file/every-command

$(BUILD)/seeds/filter_file/every-command:
	@mkdir -p $(@D)
	printf 'CLOCK realtime\nlog: GLOBAL_BEGIN 1\r\nPROCESS_BEGIN 7 2\nTHREAD_BEGIN 8 3\n' >$@
	printf 'THREAD_END 8 4\nPROCESS_END 7 5\nGLOBAL_END 6\n' >>$@
