package weir.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs a Flink SQL script to the end of its input, and says what the warm part cost. */
public final class NexmarkPeer {
  private NexmarkPeer() {}

  /**
   * Prints the events, CPU nanoseconds and wall nanoseconds from the end of the warm-up until the
   * last event is read. The arguments are script, state directory, commit milliseconds, threads,
   * warm-up events and all events.
   */
  public static void main(String[] args) throws Exception {
    Configuration settings = FlinkPeer.settings(args[1], args[2], args[3]);
    settings.setString("metrics.reporter.meter.factory.class", SourceMeter.class.getName());
    TableEnvironment tables = TableEnvironment.create(settings);
    TableResult job = null;
    String script = Files.readString(Path.of(args[0])).replaceAll("(?m)^--.*", "");
    for (String statement : script.split(";\n")) {
      if (statement.strip().startsWith("SET ")) {
        String[] quoted = statement.split("'");
        tables.getConfig().set(quoted[1], quoted[3]);
      } else if (!statement.isBlank()) {
        job = tables.executeSql(statement);
      }
    }
    Thread meter = new Thread(() -> measure(Long.parseLong(args[4]), Long.parseLong(args[5])));
    meter.setDaemon(true);
    meter.start();
    job.await();
    meter.join(1000);
    if (SourceMeter.await(0) != Long.parseLong(args[5])) {
      throw new IllegalStateException("the plan did not read each event once");
    }
    System.exit(0);
  }

  private static void measure(long warmUp, long all) {
    long from = SourceMeter.await(warmUp);
    long cpu = cpuNanos();
    long wall = System.nanoTime();
    long to = SourceMeter.await(all);
    long spent = cpuNanos() - cpu;
    System.out.println("measured " + (to - from) + " " + spent + " " + (System.nanoTime() - wall));
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
