// usage: java Chain SECONDS
// Spends that time at the end of a known chain of calls. Once compiled, small() is inlined into
// large(), the interface call has three receivers, and reflection calls outer() from native code.
import java.lang.reflect.Method;

public class Chain {
	interface Step {
		long run(long x);
	}

	static class First implements Step {
		public long run(long x) { return large(x) + 1; }
	}

	static class Second implements Step {
		public long run(long x) { return large(x) + 2; }
	}

	static class Third implements Step {
		public long run(long x) { return large(x) + 3; }
	}

	static final Step[] steps = { new First(), new Second(), new Third() };
	static volatile long sink;

	static long small(long x) {
		for (long i = 0; i < 2000 + (x & 7); i++) x = x * x + i; // in small
		return x;
	}

	static long large(long x) {
		return small(x) ^ 5; // calls small
	}

	static long middle(long x) {
		for (int i = 0; i < 30; i++)
			x = steps[i % 3].run(x);
		return x;
	}

	public static void outer(double seconds) {
		long end = System.nanoTime() + (long)(seconds * 1e9);
		while (System.nanoTime() < end)
			sink = middle(sink);
	}

	public static void main(String[] arguments) throws Exception {
		Method outer = Chain.class.getMethod("outer", double.class);
		outer.invoke(null, Double.parseDouble(arguments[0]));
	}
}
