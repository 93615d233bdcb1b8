"""Which cluster we talk to. An address proves nothing: another cluster may listen there."""

import threading
from typing import Any

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.settings import Settings, address


class Identity:
    """Shared by all the connections of one session."""

    def __init__(self, settings: Settings) -> None:
        self.cluster_id = settings.cluster_id
        """None until a broker has answered."""
        self._bootstrap = {address(host, port) for host, port in settings.bootstrap}
        self._lock = threading.Lock()

    def accept(self, origin: str, metadata: Any) -> None:
        """Refuses a Metadata answer that is another cluster's, or says nothing yet."""
        if not metadata.brokers:
            # A starting broker lists no brokers and no topics. That is no sign that any is gone.
            message = f"{origin} has listed no broker. It may still be starting."
            raise Failure(Code.UNREACHABLE, message)
        theirs = metadata.cluster_id or ""
        with self._lock:
            if self.cluster_id is None:
                self.cluster_id = theirs
        if theirs == self.cluster_id:
            return
        if origin in self._bootstrap:
            advice = "If the cluster was replaced, start kafkatui again."
        else:
            advice = "A broker advertises that address: check its advertised.listeners."
        message = f"{origin} belongs to cluster {theirs}, not to {self.cluster_id}. {advice}"
        raise Failure(Code.WRONG_CLUSTER, message)

    def confirm(self, theirs: str | None) -> None:
        """For the id that confluent-kafka has found by connections of its own."""
        if theirs and theirs != self.cluster_id:
            message = f"The records would come from cluster {theirs}, not from {self.cluster_id}."
            raise Failure(Code.WRONG_CLUSTER, f"{message} Check the brokers' advertised.listeners.")
