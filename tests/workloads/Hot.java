/** A known chain, which is compiled by the time that it says "ready". */
public class Hot {
    static int inner(int n) {
        for (int i = 0; i < 1000; i++) n = n * 31 + i;
        return n;
    }

    static int outer(int n) {
        for (int i = 0; i < 10; i++) n ^= inner(n);
        return n;
    }

    public static void main(String[] arguments) {
        int n = 0;
        for (int i = 0; i < 30000; i++) n = outer(n);
        System.out.println("ready");
        while (true) n = outer(n);
    }
}
