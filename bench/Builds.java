// A build server for the Flight Recorder: four threads compile a source file over and over, for so many seconds.
//   usage: java Builds.java SOURCE SECONDS
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import javax.tools.ToolProvider;
import jdk.jfr.Event;
import jdk.jfr.Name;

public class Builds {
  @Name("bench.Build")
  static class Build extends Event {
    String source;
    int exitCode;
  }

  static void serve(String source, long deadline) {
    OutputStream quiet = OutputStream.nullOutputStream();
    while (System.nanoTime() < deadline) {
      Build build = new Build();
      build.begin();
      build.source = source;
      build.exitCode = ToolProvider.getSystemJavaCompiler().run(null, quiet, quiet, "-d", "classes", source);
      build.commit();
    }
  }

  public static void main(String[] args) throws InterruptedException {
    long deadline = System.nanoTime() + Long.parseLong(args[1]) * 1_000_000_000L;
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < 4; i++) threads.add(new Thread(() -> serve(args[0], deadline), "builder-" + i));
    threads.forEach(Thread::start);
    for (Thread thread : threads) thread.join();
  }
}
