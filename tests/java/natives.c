#include <dlfcn.h>
#include <jni.h>
#include <string.h>

__attribute__((noinline)) static void native_between(JNIEnv *env, jobject task)
{
	static jmethodID run;

	if (!run)
		run = (*env)->GetMethodID(env, (*env)->FindClass(env, "java/lang/Runnable"), "run",
					  "()V");
	(*env)->CallVoidMethod(env, task, run);
}

JNIEXPORT void Java_Natives_callBack(JNIEnv *env, jclass type, jobject task)
{
	native_between(env, task);
}

JNIEXPORT void Java_Natives_locked(JNIEnv *env, jclass type)
{
}

JNIEXPORT void Java_Natives_claimVersion(JNIEnv *env, jclass type, jint version)
{
	struct field {
		const char *type, *name, *declaration;
		long is_static, offset;
		int *address;
	} **table = dlsym(RTLD_DEFAULT, "gHotSpotVMStructs");

	for (struct field *field = *table; field->type; field++)
		if (!strcmp(field->name, "_vm_major_version"))
			*field->address = version;
}
