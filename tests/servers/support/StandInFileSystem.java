import java.io.File;
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/**
 * Keeps SCHEME://HOST/PATH in the local folder standin.root/HOST/PATH, so that a test metastore,
 * which creates every location that it is given, accepts such locations and contacts nobody.
 */
public class StandInFileSystem extends RawLocalFileSystem {
    private URI uri;
    private File root;

    @Override
    public void initialize(URI name, Configuration configuration) throws IOException {
        super.initialize(name, configuration);
        uri = URI.create(name.getScheme() + "://" + name.getAuthority());
        root = new File(configuration.get("standin.root"), name.getAuthority());
    }

    @Override
    public URI getUri() {
        // The superclass asks in its constructor.
        return uri == null ? super.getUri() : uri;
    }

    @Override
    public File pathToFile(Path path) {
        return new File(root, path.toUri().getPath());
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        FileStatus local = super.getFileStatus(path);
        return new FileStatus(local.getLen(), local.isDirectory(), 1, local.getBlockSize(),
                local.getModificationTime(), makeQualified(path));
    }
}
