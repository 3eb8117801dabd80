# Java programs with known answers, for the slow tests. They need Debian's JDK 17.
DEBIAN_JDK := $(firstword $(wildcard /usr/lib/jvm/java-17-openjdk-*))
JNI_HEADERS := -isystem $(DEBIAN_JDK)/include -isystem $(DEBIAN_JDK)/include/linux
TEST_LANGUAGE += $(JNI_HEADERS)

.PHONY: java-workloads
java-workloads: $(BUILD)/java/Waits.class $(BUILD)/java/libnatives.so
$(BUILD)/slow-tests: | java-workloads

$(BUILD)/java/Waits.class: $(wildcard tests/java/*.java)
	$(DEBIAN_JDK)/bin/javac -Xlint:all -Werror -d $(@D) $^

$(BUILD)/java/libnatives.so: tests/java/natives.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC $(JNI_HEADERS) -o $@ $<

fixtures: $(BUILD)/seeds/proguard/r8.txt $(BUILD)/seeds/hotspot/lines

$(BUILD)/seeds/proguard/r8.txt: tests/java/r8.txt
	install -D -m 644 $< $@

$(BUILD)/seeds/hotspot/lines:
	@mkdir -p $(@D)
	printf '\377\0\50\41\52\0' >$@
