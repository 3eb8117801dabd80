/*
 * The files of a JVM's frames, all of which are FRAME_JIT. Their serials tell the forms apart, and
 * recordings hold both. A method's symbol is "java/util/List.add(Ljava/lang/Object;)Z".
 */
#pragma once

#define JAVA_FILE "[java]"
enum {
	JAVA_COMPILED,
	JAVA_INTERPRETED,
};

#define JVM_FILE "[jvm]"
enum {
	JVM_STUBS,
	JVM_RUNTIME, /* the interpreter and the call stub */
};
