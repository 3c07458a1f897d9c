"""Lets Selenium drive Firefox over Firefox's own protocol, since Debian has no geckodriver.

A message is its length, a colon and a JSON list. Most commands are WebDriver's under other names.
"""
import contextlib
import json
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import TIMEOUT, started

COMMANDS = {
    "newSession": "NewSession", "get": "Navigate", "getCurrentUrl": "GetCurrentURL",
    "goBack": "Back", "goForward": "Forward", "refresh": "Refresh", "getTitle": "GetTitle",
    "setWindowRect": "SetWindowRect", "screenshot": "TakeScreenshot", "actions": "PerformActions",
    "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "findElements": "FindElements", "w3cGetActiveElement": "GetActiveElement",
    "getElementText": "GetElementText", "getElementRect": "GetElementRect",
    "clickElement": "ElementClick", "sendKeysToElement": "ElementSendKeys",
}
# Port 0 is any free one, which Firefox then writes to a file. Nothing may leave the machine.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}


class Connection:
    """What Selenium calls a command executor."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            if not digit:
                raise ConnectionError("Firefox has ended")
            length += digit
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        arguments = {} if command == "newSession" else parameters
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error['error']}: {error['message']}")
        return result if isinstance(result, dict) and list(result) == ["value"] else {
            "value": result}


def wait_for_port(file, firefox):
    deadline = time.monotonic() + TIMEOUT
    while not (file.exists() and file.read_text()):
        if firefox.poll() is not None or time.monotonic() > deadline:
            raise ConnectionError("Firefox did not start")
        time.sleep(0.05)
    return int(file.read_text())


@contextlib.contextmanager
def connection(program):
    """Starts a headless Firefox with a new profile."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        with started([program, "--headless", "--marionette", "--no-remote", "--profile", home],
                     {"HOME": home}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            port = wait_for_port(Path(home, "MarionetteActivePort"), child)
            with socket.create_connection(("127.0.0.1", port), TIMEOUT) as link:
                with link.makefile("rwb") as stream:
                    yield Connection(stream)
