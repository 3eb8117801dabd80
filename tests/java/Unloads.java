import java.io.IOException;
import java.io.InputStream;

/**
 * Loads, runs and unloads two classes of one shape in turn, so that each takes the other's memory.
 * Only runEven calls Even, and only runOddd calls Oddd.
 */
public final class Unloads {
    public static volatile int sink;

    public static final class Even implements Runnable {
        @Override
        public void run() {
            for (int i = 0; i < 500; i++) {
                sink++;
            }
        }
    }

    public static final class Oddd implements Runnable {
        @Override
        public void run() {
            for (int i = 0; i < 500; i++) {
                sink--;
            }
        }
    }

    static final class Loader extends ClassLoader {
        Runnable make(String name) throws IOException, ReflectiveOperationException {
            try (InputStream file = Unloads.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                Class<?> type = defineClass(name, bytes, 0, bytes.length);
                return (Runnable) type.getConstructor().newInstance();
            }
        }
    }

    static void repeat(Runnable task, long nanoseconds) {
        for (long until = System.nanoTime() + nanoseconds; System.nanoTime() < until;) {
            task.run();
        }
    }

    static void runEven(long nanoseconds) throws IOException, ReflectiveOperationException {
        repeat(new Loader().make("Unloads$Even"), nanoseconds);
    }

    static void runOddd(long nanoseconds) throws IOException, ReflectiveOperationException {
        repeat(new Loader().make("Unloads$Oddd"), nanoseconds);
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        System.out.println("ready");
        for (int round = 0;; round++) {
            long nanoseconds = round % 5 == 0 ? 100_000_000 : 8_000_000;

            runEven(nanoseconds);
            System.gc();
            runOddd(nanoseconds);
            System.gc();
        }
    }
}
