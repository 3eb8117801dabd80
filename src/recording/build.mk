LDLIBS += -lzstd -lz
