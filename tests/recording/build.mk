fixtures: $(patsubst tests/recording/kept/%,$(BUILD)/seeds/recording/%,$(wildcard tests/recording/kept/*))

$(BUILD)/seeds/recording/%: tests/recording/kept/%
	install -D -m 644 $< $@
