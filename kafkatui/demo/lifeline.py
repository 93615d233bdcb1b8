"""Runs a command, and kills it when standard input closes, as it does when the parent dies.

Run as a script: `python lifeline.py COMMAND...`. It prints the command's process id.
"""

import os
import subprocess
import sys
import threading

if __name__ == "__main__":
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
    print(child.pid, flush=True)

    def kill_at_end_of_input() -> None:
        os.read(0, 1)
        child.kill()

    threading.Thread(target=kill_at_end_of_input, daemon=True).start()
    sys.exit(1 if child.wait() else 0)
