"""Kafka's requests, as kafka-python encodes them, and the versions of each that we speak."""

from typing import Any, NamedTuple

from kafka.protocol import admin, consumer, metadata, producer, sasl
from kafka.protocol.api_message import ApiMessage

_SCHEMAS = "kafkatui.cluster.schemas"


class ConsumerGroupDescribeRequest(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class ConsumerGroupDescribeResponse(ApiMessage, load_json=_SCHEMAS):  # type: ignore[misc,call-arg]
    pass


class Api(NamedTuple):
    request: Any
    oldest: int
    newest: int
    writes: bool = False

    @property
    def name(self) -> str:
        return str(self.request.name).removesuffix("Request")


API_VERSIONS = Api(metadata.ApiVersionsRequest, 0, 0)
SASL_HANDSHAKE = Api(sasl.SaslHandshakeRequest, 1, 1)
SASL_AUTHENTICATE = Api(sasl.SaslAuthenticateRequest, 1, 2)
METADATA = Api(metadata.MetadataRequest, 4, 12)
DESCRIBE_CLUSTER = Api(admin.DescribeClusterRequest, 0, 0)
LIST_OFFSETS = Api(consumer.ListOffsetsRequest, 2, 7)
FETCH = Api(consumer.FetchRequest, 5, 11)
DESCRIBE_CONFIGS = Api(admin.DescribeConfigsRequest, 1, 3)
DESCRIBE_LOG_DIRS = Api(admin.DescribeLogDirsRequest, 1, 4)
FIND_COORDINATOR = Api(metadata.FindCoordinatorRequest, 4, 4)
LIST_GROUPS = Api(admin.ListGroupsRequest, 4, 5)
DESCRIBE_GROUPS = Api(admin.DescribeGroupsRequest, 0, 5)
DESCRIBE_CONSUMER_GROUPS = Api(ConsumerGroupDescribeRequest, 0, 0)
OFFSET_FETCH = Api(consumer.OffsetFetchRequest, 8, 8)

OFFSET_COMMIT = Api(consumer.OffsetCommitRequest, 6, 8, writes=True)
OFFSET_DELETE = Api(consumer.OffsetDeleteRequest, 0, 0, writes=True)
DELETE_GROUPS = Api(admin.DeleteGroupsRequest, 0, 2, writes=True)
ALTER_CONFIGS = Api(admin.IncrementalAlterConfigsRequest, 0, 1, writes=True)
CREATE_TOPICS = Api(admin.CreateTopicsRequest, 5, 7, writes=True)
DELETE_TOPICS = Api(admin.DeleteTopicsRequest, 6, 6, writes=True)
DELETE_RECORDS = Api(admin.DeleteRecordsRequest, 0, 2, writes=True)
PRODUCE = Api(producer.ProduceRequest, 3, 8, writes=True)
