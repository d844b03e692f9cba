package weir.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.kafka.streams.kstream.Windowed;

/** Reads records and writes rows with Jackson's streaming API, which builds no tree. */
final class Json {
  private static final JsonFactory FACTORY = new JsonFactory();

  /** The word is left out, because it is also the record's key. */
  record Event(long num, long millis) {}

  private Json() {}

  static Event readEvent(byte[] bytes) {
    try (JsonParser in = FACTORY.createParser(bytes)) {
      long num = 0;
      long millis = 0;
      in.nextToken();
      for (String field = in.nextFieldName(); field != null; field = in.nextFieldName()) {
        in.nextToken();
        switch (field) {
          case "num" -> num = in.getLongValue();
          case "ts" -> millis = in.getLongValue();
          default -> in.skipChildren();
        }
      }
      return new Event(num, millis);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static byte[] writeRow(Windowed<String> key, Stats stats) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(160);
    try (JsonGenerator out = FACTORY.createGenerator(bytes)) {
      out.writeStartObject();
      out.writeStringField("word", key.key());
      out.writeStringField("window_end", key.window().endTime().toString());
      out.writeNumberField("n", stats.count());
      out.writeNumberField("total", stats.total());
      out.writeNumberField("mean", (double) stats.total() / stats.count());
      out.writeNumberField("lo", stats.lo());
      out.writeNumberField("hi", stats.hi());
      out.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }
}
