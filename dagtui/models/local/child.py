"""The built-in model's process. It reads its options from stdin, and exits when stdin closes.

The system closes that pipe however dagtui ends, even by `kill -9`.
"""

import json
import os
import sys
import threading

_PROMPT_CACHE_MIB = 1024  # llama.cpp's own default is 8 GB


def main() -> None:
    options = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent).start()
    reply = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    # llama.cpp prints to both streams, and stdout is for the address.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = options["path"]
        params.hostnames = ["127.0.0.1"]
        params.port = 0
        params.api_keys = [options["key"]]
        params.n_ctx = options["window"] * options["slots"]
        params.n_parallel = options["slots"]
        params.cache_ram_mib = _PROMPT_CACHE_MIB
        params.use_jinja = True
        params.ui = False
        params.warmup = False
        server = xllamacpp.Server(params)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    print(server.listening_address, file=reply, flush=True)
    threading.Event().wait()


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
