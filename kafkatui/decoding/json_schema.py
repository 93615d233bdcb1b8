"""JSON Schema. The payload is JSON, so the schema is not needed, and nothing is validated."""

import json
import math
from typing import Any

from kafkatui.decoding.framing import Frame
from kafkatui.decoding.limits import DEEPEST, too_deep
from kafkatui.decoding.schema import mismatch

_DIGITS_OF_A_DOUBLE = 17


def _number(text: str) -> float | str:
    """One that no double can hold stays text, as a decimal does."""
    number = float(text)
    digits = text.lower().partition("e")[0].replace(".", "").strip("-0")
    return number if math.isfinite(number) and len(digits) <= _DIGITS_OF_A_DOUBLE else text


_JSON = json.JSONDecoder(parse_float=_number, parse_constant=str)


class JsonSchema:
    format = "JSON Schema"

    def read(self, frame: Frame) -> Any:
        payload = frame.payload
        try:
            data = _JSON.decode(payload.decode())
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise mismatch("they are not JSON") from None
        if payload.count(b"[") + payload.count(b"{") > DEEPEST:
            _check_depth(data)
        return data


def _check_depth(data: Any) -> None:
    level = [data]
    for _ in range(DEEPEST + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = []
        for each in containers:
            level += each.values() if isinstance(each, dict) else each
    raise too_deep()
