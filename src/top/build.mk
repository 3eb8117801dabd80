LDLIBS += -lncursesw -ltinfo
