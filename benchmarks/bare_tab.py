"""A Chromium tab without Playwright, which makes the tab keep every response that it gets."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from timing import from_tests

# Chromium takes its commands on descriptor 3, and answers on 4.
_LAUNCH = 'exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1'
_OPTIONS = ("--headless", "--no-sandbox", "--window-size=1366,768", "--remote-debugging-pipe")


class BareTab:
    def __init__(self, browser: subprocess.Popen[bytes], address: str) -> None:
        self._browser, self._session = browser, dict[str, str]()
        target = self.send("Target.createTarget", url=address)
        self._session = self.send("Target.attachToTarget", **target, flatten=True)

    def send(self, method: str, **parameters: object) -> Any:
        commands, answers = self._browser.stdin, self._browser.stdout
        assert commands
        assert answers
        message = {"id": 1, "method": method, "params": parameters, **self._session}
        commands.write(json.dumps(message).encode() + b"\0")
        commands.flush()
        while "id" not in (answer := json.loads(b"".join(iter(lambda: answers.read(1), b"\0")))):
            pass
        return answer["result"]

    def value_of(self, expression: str) -> Any:
        answer = self.send("Runtime.evaluate", expression=expression, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"])
        return answer["result"].get("value")

    def wait_for(self, selector: str) -> None:
        while not self.value_of(f"Boolean(document.querySelector({selector!r}))"):
            time.sleep(0.1)


@contextmanager
def bare_tab(address: str) -> Iterator[BareTab]:
    driving = from_tests("driving")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [*_OPTIONS, *driving.QUIET, f"--user-data-dir={profile}"]
        command, pipe = ["sh", "-c", _LAUNCH, driving.CHROMIUM, *options], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe) as browser:
            try:
                yield BareTab(browser, address)
            finally:
                browser.terminate()
