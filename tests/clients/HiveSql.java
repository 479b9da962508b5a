import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.session.SessionState;

/**
 * Runs the statements on standard input through Hive 2.3's own compiler, and prints their rows. It
 * has no execution engine, so it serves DDL only. A statement ends with a semicolon at the end of a
 * line, and the first that fails ends the run with status 1. Arguments are KEY=VALUE settings.
 */
public class HiveSql {
    public static void main(String[] arguments) throws Exception {
        HiveConf configuration = new HiveConf();
        for (String argument : arguments) {
            String[] pair = argument.split("=", 2);
            configuration.set(pair[0], pair[1]);
        }
        SessionState.start(configuration);
        String script = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);
        for (String statement : script.replaceAll("(?m)^--.*$", "").split("(?m);[ \t]*$")) {
            if (statement.isBlank()) {
                continue;
            }
            Driver driver = new Driver(configuration);
            if (driver.run(statement.strip()).getResponseCode() != 0) {
                System.err.println("failed: " + statement.strip());
                System.exit(1);
            }
            for (List<String> rows = new ArrayList<>(); driver.getResults(rows); rows.clear()) {
                rows.forEach(System.out::println);
            }
            driver.close();
        }
        System.exit(0);
    }
}
