LDLIBS += -ljansson
