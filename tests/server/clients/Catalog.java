// Prints what the JDBC driver finds in the catalog. Takes the port.
import java.sql.*;
import org.postgresql.util.PGobject;

public class Catalog {
    static void show(String title, ResultSet rows, String... columns) throws SQLException {
        StringBuilder line = new StringBuilder(title + ":");
        while (rows.next()) {
            String before = " ";
            for (String column : columns) {
                line.append(before).append(rows.getString(column));
                before = "/";
            }
        }
        System.out.println(line);
    }

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + args[0] + "/weir?user=ann";
        try (Connection connection = DriverManager.getConnection(url)) {
            DatabaseMetaData data = connection.getMetaData();
            String[] kinds = {"TABLE", "VIEW", "MATERIALIZED VIEW"};
            show("schemas", data.getSchemas(null, "p%"), "TABLE_SCHEM");
            show("tables", data.getTables(null, "public", "%", kinds), "TABLE_NAME", "TABLE_TYPE");
            show("columns", data.getColumns(null, "public", "stock", "%"), "COLUMN_NAME",
                 "TYPE_NAME", "DECIMAL_DIGITS", "IS_NULLABLE", "COLUMN_DEF");
            show("key", data.getPrimaryKeys(null, null, "stock"), "COLUMN_NAME", "KEY_SEQ");
            show("index", data.getIndexInfo(null, null, "stock", false, false), "COLUMN_NAME");
            show("foreign", data.getImportedKeys(null, null, "stock"), "FK_NAME");
            show("functions", data.getFunctions(null, "public", "%"), "FUNCTION_NAME");
            show("types", data.getTypeInfo(), "TYPE_NAME");
            System.out.println("keywords:" + data.getSQLKeywords());

            PGobject value = new PGobject();
            value.setType("jsonb");
            value.setValue("{\"a\":1}");
            PreparedStatement statement = connection.prepareStatement("SELECT ? -> 'a' AS a");
            statement.setObject(1, value);
            show("object", statement.executeQuery(), "a");
        }
    }
}
