package weir.bench;

import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.ScalarFunction;

/** The user-defined function of Nexmark's q14. */
public final class CountChar extends ScalarFunction {
  /** Counts an ASCII character in a text, without converting the text to a Java string. */
  public long eval(
      @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text,
      String character) {
    char wanted = character.charAt(0);
    long count = 0;
    for (byte b : text.toBytes()) {
      count += b == wanted ? 1 : 0;
    }
    return count;
  }
}
