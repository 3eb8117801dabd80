LDLIBS += -ldw -lelf
