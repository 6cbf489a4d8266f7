// Spends most of a second in one compiled method, and prints its pid.
public class Spin {
	static long spin(long x) {
		for (int i = 0; i < 100000; i++)
			x = x * x + i;
		return x;
	}

	public static void main(String[] args) {
		System.out.println(ProcessHandle.current().pid());
		long x = 1;
		for (int i = 0; i < 5000; i++)
			x = spin(x);
		System.exit(x == 42 ? 1 : 0);
	}
}
