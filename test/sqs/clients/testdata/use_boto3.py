"""Takes a FIFO queue through its life with boto3's resource API."""

import boto3

sqs = boto3.resource("sqs")
queue = sqs.create_queue(
    QueueName="jobs.fifo",
    Attributes={"FifoQueue": "true", "ContentBasedDeduplication": "true"},
    tags={"team": "billing"},
)
attributes = {"raw": {"DataType": "Binary", "BinaryValue": b"\x00\xff"}}
bodies = ["first\r\n", "second \N{GRINNING FACE}", "first\r\n"]
queue.send_messages(
    Entries=[
        {"Id": str(i), "MessageBody": body, "MessageGroupId": "g", "MessageAttributes": attributes}
        for i, body in enumerate(bodies)
    ]
)

messages = queue.receive_messages(MaxNumberOfMessages=10, MessageAttributeNames=["All"], WaitTimeSeconds=20)
assert [m.body for m in messages] == bodies[:2], messages
for message in messages:
    assert message.message_attributes == attributes, message.message_attributes
    message.change_visibility(VisibilityTimeout=300)
    message.delete()
assert queue.attributes["ApproximateNumberOfMessagesNotVisible"] == "0", queue.attributes
queue.delete()

try:
    sqs.get_queue_by_name(QueueName="jobs.fifo")
except sqs.meta.client.exceptions.QueueDoesNotExist as error:
    assert error.response["Error"]["Code"] == "AWS.SimpleQueueService.NonExistentQueue", error.response
    print("ok")
