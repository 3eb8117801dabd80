LDLIBS += -liberty -ldeflate -lzstd -llzma
