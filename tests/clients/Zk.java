import java.io.BufferedWriter;
import java.io.File;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.AtomicValue;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.retry.RetryUntilElapsed;
import org.apache.zookeeper.ZooDefs;

/**
 * Curator on the command line: `Zk HOSTS COMMAND...`. The commands run in order:
 *
 * <pre>
 * auth USER:PASSWORD   log in with a digest
 * protect PATH         create a node that only the login may use
 * get PATH             print the data as hex, or "absent"
 * set PATH HEX         create or overwrite
 * delete PATH          one node, as hive-hilo's cleaner does
 * draw PATH LO BLOCKS  print the ids of that many blocks, one increment each, as hive-hilo draws them
 * while FILE           make later draws go on for as long as FILE exists
 * time PATH LO BLOCKS  the same without printing them; print the seconds taken
 * </pre>
 */
public final class Zk {
    private final CuratorFramework curator;
    private final Writer out = new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8));
    private File gate = null;

    private Zk(String hosts) {
        curator = CuratorFrameworkFactory.builder().connectString(hosts).ensembleTracker(false)
                      .retryPolicy(new RetryUntilElapsed(60_000, 100)).build();
        curator.start();
    }

    public static void main(String[] arguments) throws Exception {
        Deque<String> words = new ArrayDeque<>(List.of(arguments));
        Zk client = new Zk(words.pop());
        while (!words.isEmpty()) {
            client.run(words.pop(), words.pop(), words);
        }
        client.out.flush();
        System.exit(0);
    }

    private void run(String command, String path, Deque<String> more) throws Exception {
        switch (command) {
            case "auth" -> curator.getZookeeperClient().getZooKeeper()
                               .addAuthInfo("digest", path.getBytes(StandardCharsets.UTF_8));
            case "protect" -> curator.create().creatingParentsIfNeeded().withACL(ZooDefs.Ids.CREATOR_ALL_ACL)
                                  .forPath(path, new byte[0]);
            case "get" -> out.write(curator.checkExists().forPath(path) == null
                                        ? "absent\n"
                                        : HexFormat.of().formatHex(curator.getData().forPath(path)) + "\n");
            case "set" -> curator.create().orSetData().creatingParentsIfNeeded()
                              .forPath(path, HexFormat.of().parseHex(more.pop()));
            case "delete" -> curator.delete().forPath(path);
            case "while" -> gate = new File(path);
            case "draw", "time" -> draw(path, Long.parseLong(more.pop()), Long.parseLong(more.pop()),
                                        command.equals("draw"));
            default -> throw new IllegalArgumentException(command);
        }
    }

    private void draw(String path, long lo, long blocks, boolean print) throws Exception {
        DistributedAtomicLong counter = new DistributedAtomicLong(curator, path, new RetryUntilElapsed(60_000, 5));
        if (curator.checkExists().forPath(path) == null) {
            counter.initialize(-1L);
        }
        long start = System.nanoTime();
        for (long block = 0; block < blocks || gate != null && gate.exists(); block++) {
            AtomicValue<Long> hi = counter.increment();
            if (!hi.succeeded()) {
                throw new IllegalStateException("cannot increment " + path);
            }
            for (long low = 0; print && low < lo; low++) {
                out.write(hi.postValue() * lo + low + "\n");
            }
        }
        if (!print) {
            out.write((System.nanoTime() - start) / 1e9 + "\n");
        }
    }
}
