"""What a test asks of the gate, and what it can ask about. tests/servers/glue.sh lists the settings."""

import collections
import random
import time

from refusal import Refusal

SETTINGS = "mode latency_ms throttle rate page fail fail_item lose lifetime token".split()


class Controls:
    def __init__(self, defaults):
        self.defaults = defaults
        self.reset()

    def reset(self):
        self.settings = {}
        self.random = random.Random(1)
        self.allowance, self.refilled = 0, 0
        self.set(self.defaults)
        self.forget_calls()

    def forget_calls(self):
        self.calls = collections.Counter()
        self.throttled = 0
        self.last = {}

    def set(self, pairs):
        for name, value in (pair.split("=", 1) for pair in pairs):
            if name not in SETTINGS:
                raise Refusal("UnknownSetting", f"{name} is not one of {SETTINGS}")
            self.settings[name] = value

    def get(self, name):
        return self.settings.get(name) or None

    def number(self, name, fallback=0):
        return float(self.get(name) or fallback)

    def fault(self, name, subject):
        """Spends one use of a setting SUBJECT[:CODE[:TIMES]], and gives its code if it is for `subject`."""
        wanted, code, times = (self.settings.get(name, "").split(":") + ["", ""])[:3]
        if not wanted or wanted != subject or times == "0":
            return None
        self.settings[name] = f"{wanted}:{code}:{int(times) - 1 if times else ''}"
        return code or "InvalidInputException"

    def admit(self, operation, request, arguments):
        """Counts a call, and fails it if the test wants that."""
        self.calls[operation] += 1
        key = request.headers.get("authorization", "").partition("Credential=")[2].split("/")[0]
        self.last[operation] = {"key": key, "request": arguments}
        if code := self.fault("fail", operation):
            raise Refusal(code, f"The gate failed {operation}.")

    def admit_item(self, name):
        if code := self.fault("fail_item", name):
            raise Refusal(code, f"The gate failed {name}.")

    def throttle(self):
        rate, now = self.number("rate"), time.monotonic()
        self.allowance = min(max(rate / 10, 1), self.allowance + (now - self.refilled) * rate)
        self.refilled = now
        if (rate and self.allowance < 1) or self.random.random() < self.number("throttle"):
            self.throttled += 1
            raise Refusal("ThrottlingException", "Rate exceeded")
        self.allowance -= bool(rate)

    def page(self, items, request, most):
        """One page and the members that lead to the next. With `page`, every other one is empty."""
        asked = request.get("MaxResults", most)
        size = asked if self.get("mode") == "bench" else max(asked * 7 // 10, 1)
        start, turn = map(int, request.get("NextToken", "0/0").split("/"))
        if self.get("page"):
            size = min(size, int(self.get("page"))) * (turn % 2)
        end = start + size
        return items[start:end], {"NextToken": f"{end}/{turn + 1}"} if end < len(items) else {}

    def report(self):
        total = self.calls.total()
        return {"total": total, "throttled": self.throttled, "by_name": self.calls, "last": self.last}
