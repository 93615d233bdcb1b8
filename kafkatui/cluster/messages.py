"""Kafka's requests, as kafka-python encodes them, and the versions of each that we speak."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from kafka.protocol import admin, consumer, metadata, producer, sasl
from kafka.protocol.api_message import ApiMessage

_SCHEMAS = "kafkatui.cluster.schemas"


class ConsumerGroupDescribeRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class ConsumerGroupDescribeResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


@dataclass(frozen=True)
class Api:
    request: Any
    oldest: int
    newest: int
    _: KW_ONLY
    writes: bool
    """Has no default, so that a new write cannot slip past --read-only."""

    @property
    def name(self) -> str:
        return str(self.request.name).removesuffix("Request")


API_VERSIONS = Api(metadata.ApiVersionsRequest, 0, 0, writes=False)
SASL_HANDSHAKE = Api(sasl.SaslHandshakeRequest, 1, 1, writes=False)
SASL_AUTHENTICATE = Api(sasl.SaslAuthenticateRequest, 1, 2, writes=False)
METADATA = Api(metadata.MetadataRequest, 4, 12, writes=False)
DESCRIBE_CLUSTER = Api(admin.DescribeClusterRequest, 0, 0, writes=False)
LIST_OFFSETS = Api(consumer.ListOffsetsRequest, 2, 7, writes=False)
FETCH = Api(consumer.FetchRequest, 5, 11, writes=False)
DESCRIBE_CONFIGS = Api(admin.DescribeConfigsRequest, 1, 3, writes=False)
DESCRIBE_LOG_DIRS = Api(admin.DescribeLogDirsRequest, 1, 4, writes=False)
FIND_COORDINATOR = Api(metadata.FindCoordinatorRequest, 4, 4, writes=False)
LIST_GROUPS = Api(admin.ListGroupsRequest, 4, 5, writes=False)
DESCRIBE_GROUPS = Api(admin.DescribeGroupsRequest, 0, 5, writes=False)
DESCRIBE_CONSUMER_GROUPS = Api(ConsumerGroupDescribeRequest, 0, 0, writes=False)
OFFSET_FETCH = Api(consumer.OffsetFetchRequest, 8, 8, writes=False)

OFFSET_COMMIT = Api(consumer.OffsetCommitRequest, 6, 8, writes=True)
OFFSET_DELETE = Api(consumer.OffsetDeleteRequest, 0, 0, writes=True)
DELETE_GROUPS = Api(admin.DeleteGroupsRequest, 0, 2, writes=True)
ALTER_CONFIGS = Api(admin.IncrementalAlterConfigsRequest, 0, 1, writes=True)
CREATE_TOPICS = Api(admin.CreateTopicsRequest, 5, 7, writes=True)
DELETE_TOPICS = Api(admin.DeleteTopicsRequest, 6, 6, writes=True)
DELETE_RECORDS = Api(admin.DeleteRecordsRequest, 0, 2, writes=True)
PRODUCE = Api(producer.ProduceRequest, 3, 8, writes=True)
