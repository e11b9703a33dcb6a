// The JDBC driver against the server on the port that is its argument.
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.util.Arrays;
import org.postgresql.PGConnection;

public class Client {
    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(actual + " is not " + expected);
    }

    // From its fifth run, the driver gives a statement a name and asks for binary results.
    static void values(Connection connection) throws SQLException {
        Timestamp moment = Timestamp.valueOf("2024-03-01 12:00:00.25");
        Date day = Date.valueOf("2024-03-01");
        PreparedStatement insert = connection.prepareStatement(
            "INSERT INTO wide (b, i, f, n, t, ts, d, j) VALUES (?, ?, ?, ?, ?, ?, ?, ?::jsonb)");
        PreparedStatement select = connection.prepareStatement("SELECT * FROM wide WHERE i = ?");
        for (int i = 0; i < 7; i++) {
            Object[] row = {true, (long) i, 0.5, new BigDecimal("-12.30"), "\u00e9'", moment, day};
            for (int at = 0; at < row.length; at++) insert.setObject(at + 1, row[at]);
            insert.setString(8, "[1]");
            expect(1, insert.executeUpdate());
            select.setInt(1, i);
            ResultSet rows = select.executeQuery();
            expect(true, rows.next());
            for (int at = 0; at < row.length; at++) expect(row[at], rows.getObject(at + 1));
            expect("[1]", rows.getString("j"));
            expect(2, rows.getMetaData().getScale(4));
        }
    }

    static void batches(Connection connection) throws Exception {
        PreparedStatement insert = connection.prepareStatement("INSERT INTO s VALUES (6 / ?, ?)");
        for (int[] divisors : new int[][] {{6, 3}, {1, 0}}) {
            for (int divisor : divisors) {
                insert.setInt(1, divisor);
                insert.setNull(2, Types.VARCHAR);
                insert.addBatch();
            }
            try {
                expect("[1, 1]", Arrays.toString(insert.executeBatch()));
            } catch (BatchUpdateException error) {
                expect("22012", error.getSQLState());
            }
        }
        var copy = connection.unwrap(PGConnection.class).getCopyAPI();
        expect(1L, copy.copyIn("COPY s FROM STDIN", new StringReader("3\tthree\n")));
        StringWriter text = new StringWriter();
        expect(3L, copy.copyOut("COPY s TO STDOUT", text));
        expect("1\t\\N\n2\t\\N\n3\tthree\n", text.toString());
    }

    static void subscription(Connection connection, Connection writer) throws SQLException {
        connection.setAutoCommit(false);
        Statement statement = connection.createStatement();
        statement.setFetchSize(1);
        ResultSet rows = statement.executeQuery("SUBSCRIBE s");
        writer.createStatement().execute("INSERT INTO s VALUES (4, 'new')");
        for (int v = 1; v <= 4; v++) expect(v, rows.next() ? rows.getInt("v") : 0);
        rows.close();
        connection.commit();

        statement.setFetchSize(0);
        statement.setQueryTimeout(1);
        try {
            statement.executeQuery("SUBSCRIBE s");
            throw new AssertionError("the subscription ended");
        } catch (SQLException error) {
            expect("57014", error.getSQLState());
        }
        connection.rollback();
    }

    public static void main(String[] arguments) throws Exception {
        String url = "jdbc:postgresql://127.0.0.1:" + arguments[0] + "/weir";
        try (Connection connection = DriverManager.getConnection(url, "ann", "secret");
             Connection writer = DriverManager.getConnection(url, "ann", "secret")) {
            values(connection);
            batches(connection);
            subscription(connection, writer);
            expect(true, connection.isValid(0));
        }
        System.out.println("done");
    }
}
