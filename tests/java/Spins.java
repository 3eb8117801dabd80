import java.util.concurrent.locks.LockSupport;

/**
 * Runs a fixed call graph of tiny methods, so that samples land in prologues, stubs and adapters.
 * Each method's name ends in its depth, which shows any frame that is skipped or made up.
 */
public final class Spins {
    static final byte[] FROM = new byte[512];
    static final byte[] TO = new byte[512];
    static final RuntimeException FAILURE = new IllegalStateException();
    static final Step[] STEPS = {new Adds(), new Copies(), new Allocates(), new Throws()};
    static final Object MONITOR = new Object();
    static int count;
    static Object kept;

    interface Step {
        void level4();
    }

    static final class Adds implements Step {
        @Override
        public void level4() {
            level5(count, 2, 3, 4, 5, 6, 7, 8);
        }
    }

    static final class Copies implements Step {
        @Override
        public void level4() {
            System.arraycopy(FROM, 0, TO, 0, count & 511);
        }
    }

    static final class Allocates implements Step {
        @Override
        public void level4() {
            kept = new int[count & 63];
        }
    }

    static final class Throws implements Step {
        @Override
        public void level4() {
            if (count % 512 < 4) {
                throw FAILURE;
            }
        }
    }

    static void level5(int a, int b, int c, int d, int e, int f, int g, int h) {
        count = a + b + c + d + e + f + g + h - 34;
    }

    static void level3(Step step) {
        step.level4();
    }

    static void level2() {
        for (Step step : STEPS) {
            try {
                level3(step);
            } catch (IllegalStateException e) {
                count++;
            }
        }
    }

    static void level1(long until) {
        while (System.nanoTime() < until) {
            for (int i = 0; i < 1000; i++) {
                level2();
            }
        }
    }

    static void hold() {
        while (true) {
            synchronized (MONITOR) {
                LockSupport.parkNanos(20_000_000);
            }
            LockSupport.parkNanos(2_000_000);
            Thread.getAllStackTraces(); // a safepoint
        }
    }

    static void contend() {
        while (true) {
            synchronized (MONITOR) {
                kept = null;
            }
            LockSupport.parkNanos(3_000_000);
        }
    }

    public static void main(String[] arguments) {
        new Thread(Spins::hold).start();
        new Thread(Spins::contend).start();
        System.out.println("ready");
        while (true) {
            level1(System.nanoTime() + 20_000_000);
            Natives.callBack(() -> level1(System.nanoTime() + 5_000_000));
        }
    }
}
