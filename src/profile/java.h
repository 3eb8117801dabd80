/* The files of a JVM's frames, all of which are FRAME_JIT. Recordings hold these names. */
#pragma once

#define JAVA_COMPILED "[java]"
#define JAVA_INTERPRETED "[java interpreted]"
#define JVM_STUBS "[jvm]"
#define JVM_RUNTIME "[jvm runtime]" /* the interpreter and the call stub */
