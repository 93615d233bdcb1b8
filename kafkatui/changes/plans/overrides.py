"""A topic's overrides, and what its settings become when they change."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

from kafkatui.changes.entry import SettingChange
from kafkatui.model.config import RETENTION_KEYS, Config, values_of
from kafkatui.model.problem import Code, Failure

Overrides = Mapping[str, str | None]
"""None is no override, which differs from any value."""
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,3})?")


def overrides_of(config: Config, keys: Overrides) -> dict[str, str | None]:
    return {key: config[key].override if key in config else None for key in keys}


def same(one: Overrides, other: Overrides) -> bool:
    """The broker respells what it stores: `0.50` as `0.5`, `TRUE` as `true`, lists unspaced."""

    def plain(value: str | None) -> object:
        if value is None:
            return None
        text = value.replace(" ", "").lower()
        return Decimal(text) if _NUMBER.fullmatch(text) else text

    return all(plain(one[key]) == plain(other[key]) for key in one)


def with_journalled(config: Config, changes: Iterable[SettingChange]) -> Config:
    """Fills in inherited values from the journal.

    An account without DescribeConfigs on the cluster can see them only while no override is set.
    """
    filled = dict(config)
    for change in changes:
        setting = config.get(change.name)
        if setting and setting.inherited is None:
            filled[setting.name] = replace(setting, inherited=change.inherited)
    return filled


def values_after(config: Config, changes: Overrides) -> dict[str, str]:
    values = values_of(config)
    for key, value in changes.items():
        value = config[key].inherited if value is None and key in config else value
        if value is not None:
            values[key] = value
        elif key in RETENTION_KEYS and key.startswith(("retention", "cleanup")):
            raise Failure(
                Code.NOT_AUTHORIZED,
                f"What {key} falls back to cannot be read (it needs DescribeConfigs on the "
                "cluster), so the effect is unknown. Set a value instead.",
            )
        else:
            values.pop(key, None)
    return values
