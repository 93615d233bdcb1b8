"""Kafka's requests, as kafka-python encodes them, and the versions of each that we speak."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from kafka.protocol import admin, consumer, metadata, producer, sasl
from kafka.protocol.api_message import ApiMessage

_SCHEMAS = "kafkatui.cluster.schemas"


class ConsumerGroupDescribeRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class ConsumerGroupDescribeResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class ShareGroupDescribeRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class ShareGroupDescribeResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class StreamsGroupDescribeRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class StreamsGroupDescribeResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class DescribeShareGroupOffsetsRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class DescribeShareGroupOffsetsResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class AlterShareGroupOffsetsRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class AlterShareGroupOffsetsResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class DeleteShareGroupOffsetsRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class DeleteShareGroupOffsetsResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


@dataclass(frozen=True)
class Api:
    request: Any
    oldest: int
    newest: int
    _: KW_ONLY
    writes: bool
    """Has no default, so that a new write cannot slip past --read-only."""
    since: str
    """The Kafka release that brought the `oldest` version."""
    may_be_slow: bool = False
    """It reads a disk or a remote store, so a healthy broker can take many seconds over it."""

    @property
    def name(self) -> str:
        return str(self.request.name).removesuffix("Request")


API_VERSIONS = Api(metadata.ApiVersionsRequest, 0, 0, writes=False, since="0.10")
SASL_HANDSHAKE = Api(sasl.SaslHandshakeRequest, 1, 1, writes=False, since="1.0")
SASL_AUTHENTICATE = Api(sasl.SaslAuthenticateRequest, 1, 2, writes=False, since="2.2")
METADATA = Api(metadata.MetadataRequest, 4, 12, writes=False, since="0.11")
DESCRIBE_CLUSTER = Api(admin.DescribeClusterRequest, 0, 0, writes=False, since="2.8")
DESCRIBE_QUORUM = Api(
    admin.DescribeQuorumRequest, 0, 1, writes=False, since="3.3", may_be_slow=True
)
LIST_OFFSETS = Api(consumer.ListOffsetsRequest, 2, 7, writes=False, since="0.11")
OFFSETS_BY_TIME = replace(LIST_OFFSETS, may_be_slow=True)
NEWEST_STAMPS = replace(OFFSETS_BY_TIME, oldest=7, since="3.0")
SEGMENT_STARTS = Api(consumer.ListOffsetsRequest, 0, 0, writes=False, since="0.8")
"""Kafka 4.0 removed it."""
LOCAL_START = replace(LIST_OFFSETS, oldest=8, newest=9, since="3.5")
LAST_UPLOADED = replace(LIST_OFFSETS, oldest=9, newest=9, since="3.9")
FETCH = Api(consumer.FetchRequest, 5, 11, writes=False, since="0.11", may_be_slow=True)
DESCRIBE_CONFIGS = Api(admin.DescribeConfigsRequest, 1, 3, writes=False, since="1.1")
DESCRIBE_LOG_DIRS = Api(
    admin.DescribeLogDirsRequest, 1, 4, writes=False, since="2.0", may_be_slow=True
)
FIND_COORDINATORS = Api(metadata.FindCoordinatorRequest, 4, 4, writes=False, since="3.0")
FIND_ONE_COORDINATOR = Api(metadata.FindCoordinatorRequest, 1, 3, writes=False, since="0.11")
LIST_GROUPS = Api(admin.ListGroupsRequest, 4, 5, writes=False, since="2.6")
DESCRIBE_GROUPS = Api(admin.DescribeGroupsRequest, 0, 5, writes=False, since="0.9")
DESCRIBE_CONSUMER_GROUPS = Api(ConsumerGroupDescribeRequest, 0, 0, writes=False, since="3.7")
OFFSET_FETCH = Api(consumer.OffsetFetchRequest, 8, 8, writes=False, since="3.0")
ONE_OFFSET_FETCH = Api(consumer.OffsetFetchRequest, 5, 7, writes=False, since="2.1")
DESCRIBE_SHARE_GROUPS = Api(ShareGroupDescribeRequest, 1, 1, writes=False, since="4.1")
DESCRIBE_STREAMS_GROUPS = Api(StreamsGroupDescribeRequest, 0, 0, writes=False, since="4.1")
SHARE_OFFSETS = Api(DescribeShareGroupOffsetsRequest, 0, 1, writes=False, since="4.1")
"""Version 1, of Kafka 4.2, adds the lag."""

DESCRIBE_PRODUCERS = Api(admin.DescribeProducersRequest, 0, 0, writes=False, since="2.8")
LIST_TRANSACTIONS = Api(admin.ListTransactionsRequest, 0, 0, writes=False, since="3.0")
DESCRIBE_TRANSACTIONS = Api(admin.DescribeTransactionsRequest, 0, 0, writes=False, since="3.0")
OFFSET_COMMIT = Api(consumer.OffsetCommitRequest, 6, 8, writes=True, since="2.1")
OFFSET_DELETE = Api(consumer.OffsetDeleteRequest, 0, 0, writes=True, since="2.4")
ALTER_SHARE_OFFSETS = Api(AlterShareGroupOffsetsRequest, 0, 0, writes=True, since="4.1")
DELETE_SHARE_OFFSETS = Api(DeleteShareGroupOffsetsRequest, 0, 0, writes=True, since="4.1")
DELETE_GROUPS = Api(admin.DeleteGroupsRequest, 0, 2, writes=True, since="1.1")
ALTER_CONFIGS = Api(admin.IncrementalAlterConfigsRequest, 0, 1, writes=True, since="2.3")
CREATE_TOPICS = Api(admin.CreateTopicsRequest, 5, 7, writes=True, since="2.4")
DELETE_TOPICS = Api(admin.DeleteTopicsRequest, 6, 6, writes=True, since="2.8")
DELETE_TOPICS_BY_NAME = Api(admin.DeleteTopicsRequest, 1, 5, writes=True, since="0.11")
DELETE_RECORDS = Api(admin.DeleteRecordsRequest, 0, 2, writes=True, since="0.11")
PRODUCE = Api(producer.ProduceRequest, 3, 8, writes=True, since="0.11")

PING = {"topics": [], "allow_auto_topic_creation": False}
"""The fields of the cheapest Metadata request."""
