"""The real nova-manage, forked for each call from a process that has imported it, which is most of a call's time.

With `serve` this is that process. With any other arguments it stands in for the command.
"""

import json
import os
import socket
import sys
import traceback

ADDRESS = "/run/preloaded-nova-manage"


def serve():
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(ADDRESS)
    listener.listen()
    from nova.cmd import manage

    while True:
        connection, _ = listener.accept()
        if not os.fork():
            arguments, streams, *_ = socket.recv_fds(connection, 1 << 16, 3)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            sys.argv = ["nova-manage", *json.loads(arguments)]
            connection.send(bytes([status_of(manage.main)]))
            os._exit(0)
        connection.close()


def status_of(main):
    try:
        return main() or 0
    except SystemExit as end:
        return end.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def call(arguments):
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(ADDRESS)
    socket.send_fds(connection, [json.dumps(arguments).encode()], [0, 1, 2])
    return connection.recv(1)[0]


if __name__ == "__main__":
    sys.exit(serve() if sys.argv[1:] == ["serve"] else call(sys.argv[1:]))
