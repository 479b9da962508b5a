import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Constructor;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Partition;
import org.apache.hadoop.hive.metastore.api.StorageDescriptor;
import org.apache.hadoop.hive.metastore.api.Table;

/**
 * Hive's own client, of whichever version is on the class path. The arguments are KEY=VALUE
 * settings, and each line of the input is a command:
 *   table DB TABLE                  prints the type, location and parameters
 *   partitions DB TABLE             prints each one's values, location and parameters
 *   read DB TABLE                   fetches all partitions; prints their count and the seconds
 *   write DB TABLE FIRST COUNT      adds partitions under the keys dt and hr; prints the same
 *   rename DB TABLE NAME
 *   catalog NAME LOCATION           creates a catalog, from Hive 3 on
 */
public class MetastoreClient {
    private static final int READ_BATCH = 1000;
    private static final int WRITE_BATCH = 500;

    private static HiveMetaStoreClient client;

    public static void main(String[] settings) throws Exception {
        client = connect(settings);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            run(line.split(" "));
        }
        System.exit(0);
    }

    // Hive 2 wants a HiveConf, which the later metastores do not have.
    private static HiveMetaStoreClient connect(String[] settings) throws Exception {
        Constructor<?> constructor = Arrays.stream(HiveMetaStoreClient.class.getConstructors())
                .filter(candidate -> candidate.getParameterCount() == 1).findFirst().get();
        Configuration configuration = (Configuration) constructor.getParameterTypes()[0].getConstructor().newInstance();
        for (String setting : settings) {
            String[] pair = setting.split("=", 2);
            configuration.set(pair[0], pair[1]);
        }
        return (HiveMetaStoreClient) constructor.newInstance(configuration);
    }

    private static void run(String[] words) throws Exception {
        long start = System.nanoTime();
        switch (words[0]) {
            case "table" -> {
                Table table = client.getTable(words[1], words[2]);
                print(table.getTableType(), table.getSd(), table.getParameters());
            }
            case "partitions" -> {
                for (Partition partition : client.listPartitions(words[1], words[2], (short) -1)) {
                    print(String.join("/", partition.getValues()), partition.getSd(), partition.getParameters());
                }
            }
            case "read" -> report(read(words[1], words[2]), start);
            case "write" -> report(write(client.getTable(words[1], words[2]), Integer.parseInt(words[3]),
                    Integer.parseInt(words[4])), start);
            case "rename" -> {
                Table table = client.getTable(words[1], words[2]);
                table.setTableName(words[3]);
                client.alter_table(words[1], words[2], table);
            }
            case "catalog" -> createCatalog(words[1], words[2]);
            default -> throw new IllegalArgumentException("no command " + words[0]);
        }
    }

    private static void print(String label, StorageDescriptor descriptor, Map<String, String> parameters) {
        Map<String, String> sorted = new TreeMap<>(parameters);
        sorted.remove("catalogfs.original");
        System.out.println(label + " " + descriptor.getLocation() + " " + sorted);
    }

    private static void report(int count, long start) {
        System.out.println(count + " " + (System.nanoTime() - start) / 1e9);
    }

    private static int read(String database, String table) throws Exception {
        List<String> names = client.listPartitionNames(database, table, (short) -1);
        int count = 0;
        for (int i = 0; i < names.size(); i += READ_BATCH) {
            List<String> batch = names.subList(i, Math.min(i + READ_BATCH, names.size()));
            count += client.getPartitionsByNames(database, table, batch).size();
        }
        return count;
    }

    private static int write(Table table, int first, int count) throws Exception {
        List<Partition> batch = new ArrayList<>();
        for (int i = first; i < first + count; i++) {
            String day = LocalDate.of(2020, 1, 1).plusDays(i / 24).toString();
            String hour = String.format("%02d", i % 24);
            StorageDescriptor descriptor = table.getSd().deepCopy();
            descriptor.setLocation(descriptor.getLocation() + "/dt=" + day + "/hr=" + hour);
            Map<String, String> parameters = new HashMap<>(Map.of(
                    "numFiles", "1", "numRows", "7", "totalSize", "4096", "transient_lastDdlTime", "1700000000"));
            batch.add(new Partition(List.of(day, hour), table.getDbName(), table.getTableName(), 0, 0, descriptor, parameters));
            if (batch.size() == WRITE_BATCH || i == first + count - 1) {
                client.add_partitions(batch, false, false);
                batch = new ArrayList<>();
            }
        }
        return count;
    }

    private static void createCatalog(String name, String location) throws Exception {
        Class<?> type = Class.forName("org.apache.hadoop.hive.metastore.api.Catalog");
        Object catalog = type.getConstructor().newInstance();
        type.getMethod("setName", String.class).invoke(catalog, name);
        type.getMethod("setLocationUri", String.class).invoke(catalog, location);
        HiveMetaStoreClient.class.getMethod("createCatalog", type).invoke(client, catalog);
    }
}
