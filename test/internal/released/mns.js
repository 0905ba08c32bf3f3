// Deletes one message of the queue "jobs", and extends and deletes another: node mns.js HANDLE HANDLE

import assert from "node:assert/strict";
import Client from "@alicloud/mns";

const { DIBSQ_URL: endpoint, DIBSQ_ACCOUNT: account, DIBSQ_KEY: key } = process.env;
const client = new Client(account, { accessKeyId: account, accessKeySecret: key, endpoint });
const [toDelete, toExtend] = process.argv.slice(2);

assert.equal((await client.deleteMessage("jobs", toDelete)).code, 204);
const { body: extended } = await client.changeMessageVisibility("jobs", toExtend, 60);
await assert.rejects(client.deleteMessage("jobs", toExtend), { name: "MNSMessageNotExistError" });
assert.equal((await client.deleteMessage("jobs", extended.ReceiptHandle)).code, 204);
