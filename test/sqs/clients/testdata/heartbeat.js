// A job outlasts its visibility timeout twice over. Only sqs-consumer's heartbeat keeps it from a second consumer.

import assert from "node:assert/strict";
import { once } from "node:events";
import { SQS } from "@aws-sdk/client-sqs";
import { Consumer } from "sqs-consumer";

const sqs = new SQS({ endpoint: process.env.AWS_ENDPOINT_URL });
const { QueueUrl } = await sqs.createQueue({ QueueName: "slow" });
await sqs.sendMessage({ QueueUrl, MessageBody: "job" });

let stolen;
const consumer = Consumer.create({
  sqs,
  queueUrl: QueueUrl,
  visibilityTimeout: 5,
  heartbeatInterval: 2,
  async handleMessage(message) {
    // The job ends between two heartbeats. One that raced the delete would be refused, as it is by AWS.
    stolen = (await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 11 })).Messages;
    consumer.stop();
    return message;
  },
});
const processed = once(consumer, "message_processed"); // rejects if the consumer reports an error
consumer.start();
await processed;
assert.equal(stolen, undefined);
console.log("ok");
