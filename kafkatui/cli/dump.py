"""The command that reads a segment file or an index, without a broker."""

import re
import sys
from pathlib import PurePath

import click

from kafkatui.cli import output
from kafkatui.cli.options import check_schema_files, command, given_options, json_option
from kafkatui.model.problem import Failure
from kafkatui.present.table import Tone
from kafkatui.settings.options import log_path, resolve_decoding, resolve_disk
from kafkatui.settings.settings import Decoding, Disk

MOST_WARNINGS = 20


@command("dump")
@click.argument("file", type=click.Path(readable=False))
@click.option("--records", "with_records", is_flag=True, help="Also print each batch's records.")
@json_option
def dump(file: str, with_records: bool, as_json: bool) -> int:
    """Show the batches in a .log file, or an index. Needs no broker."""
    from kafkatui.records.contents import index_kind
    from kafkatui.settings import logfile

    options = given_options()
    logfile.start(log_path(options))
    disk = resolve_disk(options)
    if kind := index_kind(file):
        return _dump_index(disk, file, kind, as_json)
    decoding = resolve_decoding(options) if with_records else Decoding()
    check_schema_files(decoding)
    return _dump_batches(disk, decoding, file, with_records, as_json)


def _dump_index(disk: Disk, path: str, kind: str, as_json: bool) -> int:
    from kafkatui.present.contents import damage_row, index_row, plain_index_table
    from kafkatui.records import contents

    entries, damage = contents.sound_entries(contents.open_file(disk, path), kind)
    if as_json:
        for entry in entries:
            output.json_line(index_row(kind, entry))
    elif entries:
        output.table(plain_index_table(entries))
    elif damage is None:
        output.say("The index has no entries.", stream=sys.stderr)
    if damage is None:
        return 0
    if as_json:
        output.json_line(damage_row(damage))
    _warn(damage)
    return 1


def _dump_batches(
    disk: Disk, decoding: Decoding, path: str, with_records: bool, as_json: bool
) -> int:
    from msgspec.json import encode

    from kafkatui.cli.raw_reasons import RawReasons
    from kafkatui.decoding.decoder import Decoder
    from kafkatui.present.contents import PLAIN_HEADING, batch_row, damage_row, plain_line
    from kafkatui.present.records import decoded_row
    from kafkatui.records import contents

    file = contents.open_file(disk, path)
    if not file.length:
        output.say("The segment is empty.", stream=sys.stderr)
    elif not as_json:
        output.say(PLAIN_HEADING, Tone.STRONG)
    decoder, reasons = Decoder(decoding, _topic_of(file.path)), RawReasons()
    output.buffer()
    faults = 0
    for found in contents.dump(file, with_records=with_records):
        if isinstance(found, contents.BatchLine):
            if as_json:
                # It holds no outside text, which `json_line` would have to escape.
                sys.stdout.write(encode(batch_row(found)).decode() + "\n")
            else:
                sys.stdout.write(plain_line(found))
        elif isinstance(found, Failure):
            faults += 1
            if as_json:
                output.json_line(damage_row(found))
            if faults <= MOST_WARNINGS:
                _warn(found)
        else:
            decoded = decoder.decode(found)
            reasons.tell(decoded)
            if as_json:
                output.json_line(
                    {"type": "record", **decoded_row(decoded), "partition": file.partition}
                )
            else:
                output.record(decoded, indent="  ")
    if faults > MOST_WARNINGS:
        output.warn(f"{faults:,} faults in all; --json has each.")
    return 1 if faults else 0


def _topic_of(path: str) -> str:
    """Only the directory's name tells: `orders-0`, or `orders-0.ID-delete` and the like."""
    named = re.fullmatch(r"(.+)-[0-9]+(\.\w+-[a-z]+)?", PurePath(path).parent.name)
    return named[1] if named else ""


def _warn(damage: Failure) -> None:
    sys.stdout.flush()  # So that the warning stands after the last batch before it.
    output.warn(str(damage))
