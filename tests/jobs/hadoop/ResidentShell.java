import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Hadoop's own `fs` commands one after another in one JVM, since starting one for each takes a second.
 *
 * A request is the user, the number of arguments, and the arguments. An answer is the exit status, the error output,
 * and the output. A NUL ends each but the last.
 */
public class ResidentShell {
    public static void main(String[] port) throws Exception {
        var log = System.err;
        var server = new ServerSocket(Integer.parseInt(port[0]), 50, InetAddress.getLoopbackAddress());
        while (true) {
            var client = server.accept();
            try {
                serve(client);
            } catch (Exception failure) {
                failure.printStackTrace(log);
                client.close();
            }
        }
    }

    static void serve(Socket client) throws Exception {
        var request = new BufferedInputStream(client.getInputStream());
        var user = UserGroupInformation.createRemoteUser(field(request));
        var arguments = new String[Integer.parseInt(field(request))];
        for (int i = 0; i < arguments.length; i++) {
            arguments[i] = field(request);
        }
        var output = new ByteArrayOutputStream();
        var errors = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(errors, true, StandardCharsets.UTF_8));
        int status = user.doAs((PrivilegedExceptionAction<Integer>) () -> run(arguments));
        var head = status + "\0" + errors.toString(StandardCharsets.UTF_8) + "\0";
        // A slow reader must not hold up the next command.
        new Thread(() -> answer(client, head, output)).start();
    }

    static int run(String[] arguments) throws Exception {
        try {
            return ToolRunner.run(new FsShell(new Configuration()), arguments);
        } finally {
            FileSystem.closeAll(); // so that the next command inherits no setting
        }
    }

    static void answer(Socket client, String head, ByteArrayOutputStream output) {
        try (client) {
            client.getOutputStream().write(head.getBytes(StandardCharsets.UTF_8));
            output.writeTo(client.getOutputStream());
        } catch (IOException readerHasGone) {
            // as when a test reads only the head of a file
        }
    }

    static String field(InputStream request) throws IOException {
        var bytes = new ByteArrayOutputStream();
        for (int next = request.read(); next != 0; next = request.read()) {
            if (next < 0) {
                throw new EOFException();
            }
            bytes.write(next);
        }
        return bytes.toString(StandardCharsets.UTF_8);
    }
}
