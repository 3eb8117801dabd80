/** Ways into C, and back. */
final class Natives {
    static {
        System.loadLibrary("natives");
    }

    static native void callBack(Runnable task);

    static synchronized native void locked(long a, long b, long c, long d, long e, long f, long g);

    /** Changes the version that the JVM's tables give. */
    static native void claimVersion(int version);
}
