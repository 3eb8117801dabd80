import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Leaves threads waiting for ever under each kind of frame, once their code is hot. */
public final class Waits {
    static final Object MONITOR = new Object();
    static final MethodHandle HANDLE = find();
    static final List<Thread> THREADS = new ArrayList<>();
    static final Thread MAIN = Thread.currentThread();
    static final int TURNS = 200_000;
    static volatile int sink;
    static volatile int turns;

    static class Shape {
        int sides() {
            return 0;
        }
    }

    /** Loading it undoes the compilers' assumption that Shape has no subclass. */
    static final class Square extends Shape {
        @Override
        int sides() {
            return 4;
        }
    }

    static final Shape SHAPE = new Shape();
    static Shape shape = SHAPE;

    static MethodHandle find() {
        try {
            return MethodHandles.lookup()
                .findStatic(Waits.class, "outer", MethodType.methodType(void.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Only the main thread gets past. A branch would send the others back to the interpreter. */
    static void inner() {
        LockSupport.unpark(MAIN);
        LockSupport.parkNanos(Long.MAX_VALUE / 2);
    }

    static void middle() {
        inner();
    }

    static void outer() {
        middle();
    }

    static void recurse(int depth, long a, long b, long c, long d, long e, long f, double g) {
        if (depth == 0) {
            outer();
        } else {
            recurse(depth - 1, b, c, d, e, f, a, g);
        }
    }

    static void throughHandle() {
        try {
            HANDLE.invokeExact();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void contend() {
        synchronized (MONITOR) {
            sink++;
        }
    }

    static void assume() {
        sink += shape.sides();
        outer();
        sink += shape.sides();
    }

    static void replacedOnStack() {
        Thread[] woken = {Thread.currentThread(), MAIN};

        while (true) {
            LockSupport.unpark(woken[++turns / TURNS]);
            LockSupport.parkNanos(Long.MAX_VALUE / 2);
        }
    }

    static void add(String name, int warmUps, Runnable task) {
        for (int i = 0; i < warmUps; i++) {
            task.run();
        }
        THREADS.add(new Thread(task, name));
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            Natives.claimVersion(Integer.parseInt(arguments[0]));
        }
        add("inlined", 20_000, Waits::outer);
        add("deep", 100, () -> recurse(400, 1, 2, 3, 4, 5, 6, 7));
        add("handle", 20_000, Waits::throughHandle);
        add("jni", 20_000, () -> Natives.callBack(() -> Natives.callBack(Waits::outer)));
        add("monitor", 20_000, Waits::contend);
        add("native-monitor", 20_000, () -> Natives.locked(1, 2, 3, 4, 5, 6, 7));
        add("deoptimised", 20_000, Waits::assume);
        add("osr", 0, Waits::replacedOnStack);
        synchronized (MONITOR) {
            synchronized (Natives.class) {
                THREADS.forEach(Thread::start);
                for (Thread thread : THREADS) {
                    while (thread.getState() == Thread.State.RUNNABLE || turns < TURNS) {
                        Thread.sleep(5);
                    }
                }
                shape = (Shape) Class.forName("Waits$Square").getDeclaredConstructor().newInstance();
                System.out.println("ready");
                Thread.sleep(Long.MAX_VALUE);
            }
        }
    }
}
