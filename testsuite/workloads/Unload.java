// Loads two classes of one shape by turns, each in a loader that is then collected, so that they
// take turns at the same addresses. loadOne() runs only One, and loadTwo() only Two.
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

public class Unload {
	public static class One implements Runnable {
		public void run() { for (long i = 0; i < 12000000; i++); }
	}

	public static class Two implements Runnable {
		public void run() { for (long i = 0; i < 12000000; i++); }
	}

	static void load(String name) throws Exception {
		try (var loader = new URLClassLoader(new URL[] { new File("./").toURI().toURL() }, null)) {
			((Runnable)loader.loadClass(name).getConstructor().newInstance()).run();
		}
	}

	static void loadOne() throws Exception { load("Unload$One"); }
	static void loadTwo() throws Exception { load("Unload$Two"); }

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 8; i++) {
			loadOne();
			System.gc();
			loadTwo();
			System.gc();
		}
	}
}
