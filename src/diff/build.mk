LDLIBS += -lm
