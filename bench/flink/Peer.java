import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;

/**
 * Runs Flink SQL scripts for bench/nexmark, in one JVM so that its compiler stays warm. Each line of
 * input is an action, a script's path and an output's path, with tabs between. The reply is a line
 * with the job's milliseconds.
 */
public final class Peer {
    public static final class Occurrences extends ScalarFunction {
        public long eval(String text, String letter) {
            return text.chars().filter(c -> c == letter.charAt(0)).count();
        }
    }

    /** Flink's file connector has no lookup join, and a plain join would keep every bid. */
    public static final class SideInput extends ScalarFunction {
        private final String path;
        private transient Map<Long, String> values;

        SideInput(Path path) {
            this.path = path.toString();
        }

        @Override
        public void open(FunctionContext context) throws IOException {
            values = new HashMap<>();
            for (String line : Files.readAllLines(Path.of(path))) {
                String[] cells = line.split(",");
                values.put(Long.parseLong(cells[0]), cells[1]);
            }
        }

        public String eval(Long key) {
            return values.get(key);
        }
    }

    private static TableEnvironment open(String threads, Path folder) {
        Map<String, String> settings = new HashMap<>();
        settings.put("parallelism.default", threads);
        settings.put("pipeline.object-reuse", "true");
        settings.put("restart-strategy.type", "none");
        settings.put("table.local-time-zone", "UTC");
        settings.put("taskmanager.memory.network.min", "256m");
        settings.put("taskmanager.memory.network.max", "256m");
        // As the Nexmark suite tunes it.
        settings.put("table.exec.mini-batch.enabled", "true");
        settings.put("table.exec.mini-batch.allow-latency", "2s");
        settings.put("table.exec.mini-batch.size", "50000");
        settings.put("table.optimizer.distinct-agg.split.enabled", "true");
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance()
                .inStreamingMode().withConfiguration(Configuration.fromMap(settings)).build());
        tables.createTemporarySystemFunction("occurrences", Occurrences.class);
        tables.createTemporarySystemFunction(
                "side_input", new SideInput(folder.resolve("side_input/0.csv")));
        return tables;
    }

    /** In the form of Weir's EMIT CHANGES. No value needs quotes. */
    private static void writeChanges(TableResult result, Path output) throws Exception {
        try (CloseableIterator<Row> rows = result.collect();
                PrintWriter out = new PrintWriter(Files.newBufferedWriter(output))) {
            out.println("_op," + String.join(",", result.getResolvedSchema().getColumnNames()));
            while (rows.hasNext()) {
                Row row = rows.next();
                RowKind kind = row.getKind();
                out.print(kind == RowKind.INSERT || kind == RowKind.UPDATE_AFTER ? '+' : '-');
                for (int i = 0; i < row.getArity(); i++) {
                    Object value = row.getField(i);
                    out.print(',');
                    out.print(value instanceof LocalDateTime time
                            ? time.toInstant(ZoneOffset.UTC) : value == null ? "" : value);
                }
                out.println();
            }
        }
    }

    private static long run(String threads, String action, Path script, Path output)
            throws Exception {
        TableEnvironment tables = open(threads, script.getParent());
        String[] statements = Files.readString(script).strip().split(";");
        for (int i = 0; i < statements.length - 1; i++) {
            tables.executeSql(statements[i]);
        }
        Table query = tables.sqlQuery(statements[statements.length - 1]);
        if (action.equals("collect")) {
            writeChanges(query.execute(), output);
            return 0;
        }
        TableDescriptor.Builder sink = action.equals("discard")
                ? TableDescriptor.forConnector("blackhole")
                : TableDescriptor.forConnector("filesystem").format("csv")
                        .option("path", output.toUri().toString());
        return query.executeInsert(sink.build()).getJobClient().orElseThrow()
                .getJobExecutionResult().get().getNetRuntime();
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader requests =
                new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = line.split("\t");
            long milliseconds = run(arguments[0], words[0], Path.of(words[1]), Path.of(words[2]));
            System.gc(); // now, so that neither the next job nor Weir pays for this one
            System.out.println(milliseconds);
        }
        System.exit(0);
    }
}
