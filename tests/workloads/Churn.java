package demo;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;

/** Churn MODE [SECONDS]: known chains of calls, for which it says "ready" once they are warm. */
public class Churn {
    interface Shape { int area(int n); }

    static final Shape[] SHAPES = { n -> n + 1, n -> n * 3, n -> n ^ 5, n -> n - 7 };
    static final Object[] KEPT = new Object[1 << 18];
    static volatile int sink;
    static long endNs;

    static int heavy(int n) {
        for (int i = 0; i < 3000; i++) n = n * 31 + (n >>> 7);
        return n;
    }

    static int light(int n) {
        for (int i = 0; i < 1000; i++) n = n * 17 + (n >>> 5);
        return n;
    }

    /** It keeps the collector busy, and each new shape has it compiled again. */
    static int middle(int n, Shape shape) {
        KEPT[n & (KEPT.length - 1)] = new int[64];
        sink = new int[512 + (n & 1)].length;
        return light(heavy(shape.area(n)));
    }

    static int outer(int n, Shape shape) {
        for (int i = 0; i < 20; i++) n = middle(n + i, shape);
        return n;
    }

    static void chain() {
        long startNs = System.nanoTime();
        for (int n = 0; System.nanoTime() < endNs; )
            n = outer(n, SHAPES[(int) ((System.nanoTime() - startNs) >> 29) % SHAPES.length]);
    }

    static int usualTask(int n) {
        for (int i = 0; i < 6000; i++) n = heavy(n);
        return n;
    }

    static int slowTask(int n) {
        for (int i = 0; i < 48000; i++) n = light(n);
        return n;
    }

    /** A round is long enough for the kernel to put the workers on two CPUs. */
    static void pool(ExecutorService pool) throws Exception {
        while (System.nanoTime() < endNs) {
            CountDownLatch done = new CountDownLatch(2); // get() could run a task on this thread
            for (boolean slow : new boolean[] { true, false }) {
                pool.execute(() -> {
                    sink = slow ? slowTask(usualTask(sink)) : usualTask(sink);
                    done.countDown();
                });
                Thread.sleep(1); // a ForkJoinPool may wake only one worker for two tasks at once
            }
            done.await();
        }
        pool.shutdown();
    }

    static void litter() {
        for (int n = 0; System.nanoTime() < endNs; )
            for (int i = 0; i < 1000; i++) KEPT[n++ * 7919 & (KEPT.length - 1)] = new int[16];
    }

    /** Compiled and inlined by the time that it stands still. */
    static int stand(int depth, long ms) throws InterruptedException {
        if (depth == 0) Thread.sleep(ms);
        return depth == 0 ? 1 : pass(depth - 1, ms) + 1;
    }

    static int pass(int depth, long ms) throws InterruptedException {
        return stand(depth, ms);
    }

    static void still() throws InterruptedException {
        for (int i = 0; i < 100000; i++) stand(5, 0);
        System.out.println("warm");
        stand(5, 1000000);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 500; i++) sink = outer(i, SHAPES[0]) & 1;
        endNs = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
        System.out.println("ready");
        switch (arguments[0]) {
            case "chain" -> {
                Thread thread = new Thread(Churn::chain, "a-thread-with-a-long-name");
                thread.start();
                thread.join();
            }
            case "executor" -> pool(Executors.newFixedThreadPool(2));
            case "forkjoin" -> pool(new ForkJoinPool(2));
            case "litter" -> litter();
            default -> still();
        }
    }
}
