"""Asks what to search a topic for."""

from kafkatui.records.matching import Pattern
from kafkatui.records.query import Query
from kafkatui.records.where import FIELDS, Where
from kafkatui.session.session import Session
from kafkatui.ui.dialogs.dialog import Ask
from kafkatui.ui.widgets.form import Field, Values, yes_no
from kafkatui.ui.widgets.refusal import blame, refusal


def find_dialog(session: Session, topic: str) -> Ask[Query]:
    def read(values: Values) -> Query:
        pattern = where = key = None
        if values["text"]:
            with blame("text"):
                pattern = Pattern(values["text"], values["regex"] == "yes", values["case"] == "yes")
        if values["where"].strip():
            with blame("where"):
                where = Where(values["where"].strip())
                where.holds({})  # An unknown function shows only when it is called.
        if values["key"]:
            key = values["key"]
            with blame("key"):
                session.decoder(topic).key_bytes(key)
        if not (pattern or where or key):
            raise refusal("text", "Type what to look for: a text, an expression or a key.")
        return Query(pattern, where, key)

    text = "In keys, values and headers. A record must meet every field that you fill in."
    regex = yes_no(yes="The text is a Python regular expression.", no="The text is literal.")
    case = yes_no(yes="Upper and lower case are the same.", no="The case must match.")
    where = f"JMESPath over {', '.join(FIELDS)}. Like: value.city == 'Oslo' && value.total > `100`"
    key = "The whole key. It tells the key's latest value or tombstone, in any partition."
    fields = [
        Field("text", "Text", hint=text, remember_as="search text"),
        Field("regex", "Regular expression", choices=regex, remember_as="search regex"),
        Field("case", "Ignore case", choices=case, remember_as="search case"),
        Field("where", "Where", hint=where, remember_as="search where"),
        Field("key", "Key", hint=key, remember_as="search key"),
    ]
    return Ask(f"Find in {topic}", fields, read, asks_cluster=lambda values: bool(values["key"]))
