LDLIBS += -ljansson -ldeflate
