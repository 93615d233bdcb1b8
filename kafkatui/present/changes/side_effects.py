"""The side effects of a change of settings, in sentences."""

from kafkatui.model.side_effects import EffectKind, SideEffect
from kafkatui.present.table import Cell, Tone

_SENTENCES = {
    EffectKind.COMPACTION_BEGINS: (
        "Compaction is not immediate, but it covers what is already stored: it keeps each key's "
        "newest record and discards records that have no key."
    ),
    EffectKind.RETENTION_STOPS: "Time and size retention stop.",
    EffectKind.STATE_EXPIRES: (
        "This topic holds state by key. Retention also deletes a key's newest record, and then "
        "that key is gone for every reader that rebuilds the state."
    ),
    EffectKind.STOPS_KEEPING_ALL: (
        "This topic is set to keep every record. Readers that start from the beginning and "
        "commit nothing cannot be seen."
    ),
    EffectKind.COMPACTS_YOUNGER: (
        "The cleaner may then remove younger superseded records, also those that a group has "
        "not read yet."
    ),
    EffectKind.CLEANS_SOONER: (
        "The cleaner then runs sooner. Each key's newest record stays, but a group that is behind "
        "sees fewer of the older ones."
    ),
    EffectKind.PRODUCERS_SET_AGE: (
        "Retention then goes by the producers' timestamps: a new record with an old one goes early."
    ),
    EffectKind.TOMBSTONES_GO_SOONER: (
        "Tombstones then go sooner. A reader that is further behind than that never learns that "
        "their keys were deleted."
    ),
    EffectKind.REMOTE_DATA_DELETED: (
        "Turning tiering off deletes every record that is only in remote storage, at once. "
        "Turning it on again brings none back."
    ),
    EffectKind.UNCLEAN_ELECTION: (
        "A replica that lacks records may then become leader, and those records are lost."
    ),
    EffectKind.WRITES_STOP: (
        "Some partitions have fewer replicas in sync than that now: acks=all writes to them fail."
    ),
}


def side_effect_note(effect: SideEffect) -> Cell:
    if effect.kind is EffectKind.NO_EFFECT:
        return Cell(f"{effect.key} has no effect under {effect.because}.", Tone.WARN)
    return Cell(_SENTENCES[effect.kind], Tone.WARN)
