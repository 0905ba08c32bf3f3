// Every SQS operation, through AWS's current client and through the last one that spoke the query protocol.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import * as json from "@aws-sdk/client-sqs";
import * as query from "sqs-query";

const { DIBSQ_URL: endpoint, DIBSQ_ACCOUNT: accessKeyId, DIBSQ_KEY: secretAccessKey } = process.env;
const awkward = " a\r\n\tb <&amp;>\"' + %20 ü 😀 ";

for (const [protocol, sdk] of Object.entries({ json, query })) {
  const connect = (credentials) => new sdk.SQS({ endpoint, region: "eu-west-1", credentials, maxAttempts: 1 });
  const sqs = connect({ accessKeyId, secretAccessKey });

  async function newQueue(t, Attributes = {}, more = {}) {
    const QueueName = `Node_${randomUUID()}${Attributes.FifoQueue ? ".fifo" : ""}`;
    const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes, ...more });
    t.after(() => sqs.deleteQueue({ QueueUrl }));
    return { QueueName, QueueUrl, arn: `arn:aws:sqs:eu-west-1:000000000000:${QueueName}` };
  }

  const attributesOf = async (QueueUrl) =>
    (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] })).Attributes;

  describe(protocol, () => {
    test("create, find, list and configure a queue", async (t) => {
      const { QueueName, QueueUrl, arn } = await newQueue(t, { VisibilityTimeout: "60" });
      assert.equal((await sqs.getQueueUrl({ QueueName })).QueueUrl, QueueUrl);
      assert.deepEqual((await sqs.listQueues({ QueueNamePrefix: QueueName, MaxResults: 5 })).QueueUrls, [QueueUrl]);
      await sqs.setQueueAttributes({ QueueUrl, Attributes: { DelaySeconds: "5" } });
      const { QueueArn, VisibilityTimeout, DelaySeconds } = await attributesOf(QueueUrl);
      assert.deepEqual([QueueArn, VisibilityTimeout, DelaySeconds], [arn, "60", "5"]);
    });

    test("tags and permissions", async (t) => {
      const { QueueUrl } = await newQueue(t, {}, { tags: { team: "a", old: "x" } });
      await sqs.tagQueue({ QueueUrl, Tags: { note: "b & c" } });
      await sqs.untagQueue({ QueueUrl, TagKeys: ["old"] });
      assert.deepEqual((await sqs.listQueueTags({ QueueUrl })).Tags, { team: "a", note: "b & c" });

      await sqs.addPermission({ QueueUrl, Label: "one", AWSAccountIds: ["111122223333"], Actions: ["SendMessage"] });
      assert.equal(JSON.parse((await attributesOf(QueueUrl)).Policy).Statement[0].Action, "SQS:SendMessage");
      await sqs.removePermission({ QueueUrl, Label: "one" });
      assert.equal((await attributesOf(QueueUrl)).Policy, undefined);
    });

    test("send, receive, change visibility and delete", async (t) => {
      const { QueueUrl } = await newQueue(t);
      const MessageAttributes = {
        text: { DataType: "String.note", StringValue: awkward },
        raw: { DataType: "Binary", BinaryValue: Uint8Array.of(0, 251, 255) },
      };
      const MessageSystemAttributes = { AWSTraceHeader: { DataType: "String", StringValue: "Root=1;Sampled=0" } };
      const sent = await sqs.sendMessage({
        QueueUrl,
        MessageBody: awkward,
        MessageAttributes,
        MessageSystemAttributes,
      });

      const { Messages } = await sqs.receiveMessage({
        QueueUrl,
        AttributeNames: ["All"],
        MessageAttributeNames: ["All"],
      });
      const [{ MessageId, Body, Attributes, ReceiptHandle, ...received }] = Messages;
      assert.deepEqual([MessageId, Body, Attributes.AWSTraceHeader], [sent.MessageId, awkward, "Root=1;Sampled=0"]);
      assert.equal(received.MD5OfMessageAttributes, sent.MD5OfMessageAttributes);
      assert.equal(received.MessageAttributes.text.StringValue, awkward);
      assert.deepEqual([...received.MessageAttributes.raw.BinaryValue], [0, 251, 255]);

      await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
      await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
      assert.equal((await sqs.receiveMessage({ QueueUrl })).Messages, undefined);
    });

    test("batches keep their order in a FIFO queue, and their entries fail alone", async (t) => {
      const { QueueUrl } = await newQueue(t, { FifoQueue: "true", ContentBasedDeduplication: "true" });
      const bodies = ["1", "2", "3", "4", "5", "6", "7", "8", "\0", "10"];
      const sent = await sqs.sendMessageBatch({
        QueueUrl,
        Entries: bodies.map((MessageBody, i) => ({ Id: `m${i}`, MessageBody, MessageGroupId: "g" })),
      });
      assert.deepEqual(
        sent.Failed.map(({ Id, Code, SenderFault }) => [Id, Code, SenderFault]),
        [["m8", "InvalidMessageContents", true]],
      );
      assert.match(sent.Successful[0].SequenceNumber, /^\d{20}$/);

      const { Messages } = await sqs.receiveMessage({
        QueueUrl,
        MaxNumberOfMessages: 10,
        ReceiveRequestAttemptId: "a",
      });
      assert.deepEqual(
        Messages.map((m) => m.Body),
        bodies.toSpliced(8, 1),
      );
      const Entries = Messages.map(({ MessageId, ReceiptHandle }) => ({
        Id: MessageId,
        ReceiptHandle,
        VisibilityTimeout: 600,
      }));
      assert.equal((await sqs.changeMessageVisibilityBatch({ QueueUrl, Entries })).Successful.length, 9);
      assert.equal((await sqs.deleteMessageBatch({ QueueUrl, Entries: Entries.slice(1) })).Successful.length, 8);
      assert.equal((await attributesOf(QueueUrl)).ApproximateNumberOfMessagesNotVisible, "1");
      await sqs.purgeQueue({ QueueUrl });
      assert.equal((await attributesOf(QueueUrl)).ApproximateNumberOfMessagesNotVisible, "0");
    });

    test("dead letters and move tasks", async (t) => {
      const dead = await newQueue(t);
      const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: dead.arn, maxReceiveCount: 1 });
      const { QueueUrl } = await newQueue(t, { RedrivePolicy, VisibilityTimeout: "0" });
      assert.deepEqual((await sqs.listDeadLetterSourceQueues({ QueueUrl: dead.QueueUrl })).queueUrls, [QueueUrl]);
      await sqs.sendMessage({ QueueUrl, MessageBody: "poison" });
      await sqs.receiveMessage({ QueueUrl });
      assert.equal((await sqs.receiveMessage({ QueueUrl })).Messages, undefined);

      const { TaskHandle } = await sqs.startMessageMoveTask({ SourceArn: dead.arn });
      const [task] = (await sqs.listMessageMoveTasks({ SourceArn: dead.arn })).Results;
      assert.deepEqual([task.Status, task.ApproximateNumberOfMessagesMoved], ["COMPLETED", 1]);
      await assert.rejects(sqs.cancelMessageMoveTask({ TaskHandle }), sdk.ResourceNotFoundException);
      assert.equal((await sqs.receiveMessage({ QueueUrl })).Messages[0].Body, "poison");
    });

    test("errors have their types", async (t) => {
      const { QueueName, QueueUrl } = await newQueue(t);
      await assert.rejects(sqs.getQueueUrl({ QueueName: `no${QueueName}` }), sdk.QueueDoesNotExist);
      await assert.rejects(sqs.createQueue({ QueueName, Attributes: { DelaySeconds: "1" } }), sdk.QueueNameExists);
      await assert.rejects(sqs.deleteMessage({ QueueUrl, ReceiptHandle: "garbage" }), sdk.ReceiptHandleIsInvalid);
      await assert.rejects(sqs.deleteMessageBatch({ QueueUrl, Entries: [] }), sdk.EmptyBatchRequest);
      await assert.rejects(connect({ accessKeyId, secretAccessKey: "wrong" }).listQueues({}), {
        Code: "SignatureDoesNotMatch",
      });
    });
  });
}
